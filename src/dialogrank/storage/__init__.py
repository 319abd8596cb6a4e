"""All that is kept on disk or in a bucket: outputs, indexes, and the input that they were made from."""
