"""What a crawl is told before it starts: its options, scope and seeds, and which frontier its folder belongs to."""
