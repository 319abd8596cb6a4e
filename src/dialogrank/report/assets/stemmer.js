// Snowball's English stemmer, which `dialogrank search` uses. A browser test holds the two to the same stems.

const ODD_STEMS = new Map(Object.entries({
  skis: "ski", skies: "sky", idly: "idl", gently: "gentl", ugly: "ugli", early: "earli", only: "onli", singly: "singl",
  sky: "sky", news: "news", howe: "howe", atlas: "atlas", cosmos: "cosmos", bias: "bias", andes: "andes",
}));
const COMPOUND_ENDINGS = {
  tional: "tion", enci: "ence", anci: "ance", abli: "able", entli: "ent", izer: "ize", ization: "ize", ational: "ate",
  ation: "ate", ator: "ate", alism: "al", aliti: "al", alli: "al", fulness: "ful", ousli: "ous", ousness: "ous",
  iveness: "ive", iviti: "ive", biliti: "ble", bli: "ble", ogist: "og", fulli: "ful", lessli: "less", ogi: "og", li: "",
};
const DERIVED_ENDINGS = {
  tional: "tion", ational: "ate", alize: "al", icate: "ic", iciti: "ic", ical: "ic", ful: "", ness: "", ative: "",
};
const PLAIN_ENDINGS = Object.fromEntries(
  "al ance ence er ic able ible ant ement ment ent ism ate iti ous ive ize ion".split(" ").map((ending) => [ending, ""]));
const ENDING_STEPS = [COMPOUND_ENDINGS, DERIVED_ENDINGS, PLAIN_ENDINGS].map((endings) =>
  [endings, new RegExp(`(?:${Object.keys(endings).join("|")})$`)]);
const MUST_FOLLOW = { ogi: /l$/, li: /[cdeghkmnrt]$/, ion: /[st]$/ };
const SHORT_SYLLABLE = /[^aeiouy][aeiouy][^aeiouywxY]$|^[aeiouy][^aeiouy]$|past$/;

function stem(said) {
  if (said.length < 3 || ODD_STEMS.has(said)) return ODD_STEMS.get(said) ?? said;
  let word = said.replace(/^y/, "Y").replace(/([aeiouy])y/g, "$1Y");
  const regionAfter = (from) => from + (word.slice(from).match(/^.*?[aeiouy][^aeiouy]/)?.[0].length ?? word.length);
  const first = word.match(/^(?:arsen|commun|emerg|gener|inter|later|organ|past|univers)/)?.[0].length ?? regionAfter(0);
  const second = regionAfter(first);

  word = word.replace(/'(?:s'?)?$/, "");
  if (word.endsWith("sses")) word = word.slice(0, -2);
  else if (/ie[ds]$/.test(word)) word = word.slice(0, word.length > 4 ? -2 : -1);
  else if (/[aeiouy].*[^us]s$/.test(word)) word = word.slice(0, -1);

  const [, root, ending] = word.match(/^(.*?)(eedly|eed|edly|ed|ingly|ing)$/) ?? [];
  if (ending?.startsWith("eed")) {
    if (root.length >= first && !/^(?:succ|proc|exc)$/.test(root)) word = `${root}ee`;
  } else if (ending === "ing" && /^[^aeiouy]y$/.test(root)) word = `${root[0]}ie`;
  else if (ending && /[aeiouy]/.test(root) && !(ending === "ing" && /^(?:even|cann|inn|earr|herr|out)$/.test(root))) {
    if (/(?:at|bl|iz)$/.test(root)) word = `${root}e`;
    else if (/([bdfgmnprt])\1$/.test(root)) word = /^[aeo]..$/.test(root) ? root : root.slice(0, -1);
    else word = root.length === first && SHORT_SYLLABLE.test(root) ? `${root}e` : root;
  }
  word = word.replace(/(.[^aeiouy])[yY]$/, "$1i");

  for (const [endings, pattern] of ENDING_STEPS) {
    const found = word.match(pattern);
    if (!found || found.index < (endings === PLAIN_ENDINGS || found[0] === "ative" ? second : first)) continue;
    const rest = word.slice(0, found.index);
    if (MUST_FOLLOW[found[0]]?.test(rest) ?? true) word = rest + endings[found[0]];
  }
  const rest = word.slice(0, -1);
  const dropsE = word.endsWith("e") && (rest.length >= second || (rest.length >= first && !SHORT_SYLLABLE.test(rest)));
  return (dropsE || (word.endsWith("ll") && rest.length >= second) ? rest : word).replaceAll("Y", "y");
}
