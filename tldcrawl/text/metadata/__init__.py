"""What a document says of itself, and what kind of text it is: its date, licence and quality, and flags."""
