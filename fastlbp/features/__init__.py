"""One image in, codes or a vector out; and ``extract`` for batches."""
