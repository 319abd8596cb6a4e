"""The data model: records as they are read, chunks of ordered words, and how both travel between workers."""
