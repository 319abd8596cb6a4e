"""How much input is taken at a time, and how much is refused. The limits are listed in docs/input.md."""

MEBIBYTE = 1 << 20

BATCH_ROWS = 250_000
BATCH_TEXT_BYTES = 3 * MEBIBYTE // 2  # About 250,000 words.
BLOCK_BYTES = 8 * MEBIBYTE  # Of a file, parsed in one go.
PIECE_BYTES = 32 * MEBIBYTE  # Of a CSV or JSON Lines file, given to one worker.
PIECE_WORDS = 1_000_000  # Of a Parquet file, given to one worker.

MAX_DOCUMENT_BYTES = 128 * MEBIBYTE  # A file that must be read whole. Tables are streamed, so they have no limit.
MAX_WORKBOOK_BYTES = 512 * MEBIBYTE  # Unzipped.
MAX_SHEET_CELLS = 20_000_000
MAX_ROW_BYTES = 16 * MEBIBYTE
MAX_COLUMNS = 1_000
MAX_WORD_LENGTH = 10_000  # Roomy, as some scripts have no spaces.
MAX_LABEL_LENGTH = 1_000  # An id, a speaker, a time or a metadata value.
MAX_SECONDS = 100_000_000  # From the start of a conversation: three years.
MAX_GZIP_RATIO = 250  # Transcripts shrink 5 to 30 times; a bomb about 1,000 times.
MAX_RAW_LENGTH = 2_000  # Of a rejected record, as quoted in rejects/.
