"""The queue and its politeness, in Redis.

Each step is one atomic Lua call. One database holds one crawl, under keys that start with `tld:`:

- Queued URLs are in a list for each domain and priority. An entry has 12 bytes, the strategy's note, and the URL
  without its domain. A link has 7 more, and what its referrer does not share with it.
- Whose turn it is stands in a sorted set of domains by time, and in one by priority for those that are due.
- Seen URLs, paragraphs and photographs, and stored pages, are hashes of 52 to 63 bits, in small integer sets.
- A site has the parts of its robots.txt and tdmrep.json that concern us, and its failures.
- A URL family has a dozen counts.
- What is set aside is in a list for each reason and domain, and in one for each family in doubt.
"""
