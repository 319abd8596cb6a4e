// The `speakers` table of one conversation, with a column for each speaker.

const SPEAKERS_ABREAST = 3;
const MEASURES = [
  ["Share of words", "word_share", percent],
  ["Sentiment", "sentiment", signed],
  ["… its change", "sentiment_change", signed],
  ["Response time", "response_time", (seconds) => `${fixed(seconds, 1)} s`],
  ["Talk time", "talk_time", clock],
  ["Words a minute", "words_per_minute", whole],
  ["Longest monologue", "longest_monologue", clock],
  ["Silence before speaking", "silence", clock],
  ["Statements", "statements", whole],
  ["Questions", "questions", whole],
  ["… left unanswered", "unanswered_questions", whole],
  ["Backchannels", "backchannels", whole],
  ["Floor-grabbers", "floor_grabbers", whole],
  ["Disruptions", "disruptions", whole],
  ["Interrupted others", "interruptions_made", whole],
  ["Was interrupted", "interruptions_suffered", whole],
];

function speakersPanel(detail) {
  const everyone = rowsOf(detail.speakers).sort((a, b) => b.word_count - a.word_count);
  if (!everyone.length) return null;
  const heading = ({ speaker, role, inferred_role: inferred }) => {
    const side = role ?? (inferred && !listing.is_meetings ? `${inferred}?` : null);
    const voice = Math.max(detail.names.speaker.indexOf(speaker), 0);
    return th([speakerName(speaker), side && side.toLowerCase() !== speaker?.toLowerCase() && [el("br"), muted(side)]], `number ${voiceClass(voice)}`, { title: speakerName(speaker) });
  };
  const line = (speakers, [label, name, format]) =>
    everyone.some((speaker) => speaker[name] !== null) &&
    el("tr", null, el("th", { scope: "row" }, label),
      speakers.map((speaker) => td(speaker[name] === null ? "–" : format(speaker[name]), "number")));
  const tableOf = (speakers) =>
    table([td(""), speakers.map(heading)], el("tbody", null, MEASURES.map((measure) => line(speakers, measure))));

  const groups = Object.values(Object.groupBy(everyone, (_, place) => Math.floor(place / SPEAKERS_ABREAST)));
  const others = everyone.length - SPEAKERS_ABREAST;
  return panel("speakers", "Speakers", others > 0 && "the most talkative first", tableOf(groups[0]),
    others > 0 && el("details", null, el("summary", null, counted(others, "more speaker")), groups.slice(1).map(tableOf)),
    glossary("What are these?", {
      Sentiment: "From −1 to +1. Its change is the end of the conversation against the start.",
      "Response time": "The mean wait before taking a turn.",
      "Longest monologue": "The most talk time in one turn.",
      ...Object.fromEntries(Object.entries(ACT_MEANINGS).slice(0, 3)),
    }));
}
