"""HTTP as a crawler needs it: messages, content codings, redirects and robots.txt, for the wire and for archives."""
