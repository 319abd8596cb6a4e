"""What conversations are about and which stand out, from the ranks of their terms."""
