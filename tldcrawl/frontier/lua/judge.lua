-- The judge of wasted requests: traps, reply links, lists of known pages, and a site's other names.
--
-- THE METHOD. Each URL belongs to one family: the links of one shape and look (families.py) or, if its page is stored
-- under another name of its site, that section of that name, a twin. A request is fruitful if its page has text of its
-- own, or leads to new pages of a family that is giving text.
--
--   1. After a few fruitless requests in a row a family is in doubt. Its URLs go last in their domain, and when their
--      turn comes they are set aside in the family's pool.
--   2. A domain that has nothing else to fetch draws random samples from its pools, the least tried family first.
--   3. A pool is left alone once enough samples in a row were fruitless. One fruitful request starts the count anew.
--      If the family has shown that it holds text, enough is so many that its share of text must be near zero.
--   4. A trap always leads on, so no sample settles it. Links on pages without new text therefore form families of
--      their own, called remote, which wait while their domain has spent TRAP_PATIENCE requests without new text.
--      A photo diary leads on too, but its pages have new photographs, and so use up little of that or none.
--
-- A post has text of its own even if a list has shown it whole. A teaser has none, nor has a page that differs from
-- another only by the address that it repeats, nor a `noindex` page of a namespace or an action. A page with next to no
-- text is a fraction of a sample, and a list's page that leads to its next is none. `rel=canonical` is never used.
--
-- How a link looks thus sets only its order and the size of the sample. The samples also give the estimate of how many
-- pages with text the pools hold, and since the crawl is not drained while a pool wants one, it ends with that low.

local judge = {}

do -- keeps the other names to this file, since a script may have only 200 locals

local VOUCHED, ORDINARY, NOFOLLOW, VIEW, INDEX, NAMESPACE, ACTION, TWIN = 0, 1, 2, 3, 4, 5, 6, 7

-- doubt: the fruitless requests in a row that put a family in doubt. sample: the fruitless samples that settle a small
-- pool. weak: what a blank page counts for, since a photograph says less of its neighbours than a copy does.
local LOOKS = {
  [VOUCHED] = {doubt = 10, sample = 120, weak = 1 / 8, reason = 'barren'},
  [ORDINARY] = {doubt = 5, sample = 30, weak = 1 / 8, reason = 'barren'},
  [NOFOLLOW] = {doubt = 0, sample = 10, weak = 1 / 8, reason = 'redundant'},
  [VIEW] = {doubt = 2, sample = 6, weak = 1 / 2, reason = 'redundant'},
  [INDEX] = {doubt = 0, sample = 16, weak = 1 / 4, reason = 'redundant'},
  [NAMESPACE] = {doubt = 0, sample = 6, weak = 1 / 8, reason = 'redundant'},
  [ACTION] = {doubt = 0, sample = 3, weak = 1 / 8, reason = 'redundant'},
  [TWIN] = {doubt = 1, sample = 6, weak = 1 / 4, reason = 'twin'},
}
local DEFAULT_PATIENCE = 120 -- samples are sized for this TRAP_PATIENCE, and grow with it
local SMALL_POOL = 8 -- each doubling past this adds a sample
local NEAR_ZERO = 500 -- fruitless requests in a row that settle a family which holds text
local COVERED_SAMPLE = 2 -- settles the lists of a site whose posts have all been taken in bulk
local MAX_CREDIT, MAX_TRUST = 20, 1000 -- the patience that fruitful requests can earn a family, and a domain
local ENTRANCE_CREDIT = 10 -- requests that a seed or a link from another site brings to a domain that has none left
local PHOTOGRAPH_COST = 1 / 8 -- of a request, for a page that has nothing new but a photograph
local MOVES = 3 -- redirects in a row to the same path under another name, after which the rest are guessed
local RETURNS = 100 -- URLs that a fruitful request takes from its pool back to the queue

-- The outcomes of a request. The first two are fruitful.
local TEXT = 1 -- text of its own
local LINKS = 2 -- new pages of a family that is giving text
local CHAIN = 3 -- new pages of its own family, as from a list's or a calendar's next page
local ONWARD = 4 -- other new pages, of which nothing is known yet
local BLANK = 5 -- a page with next to no text
local NOTHING = 6 -- a copy, an error, or a list of known pages

-- Which family a URL belongs to.

local TWIN_STARTS = {s = 'https://', swww = 'https://www.', h = 'http://', hwww = 'http://www.'}
local NO_NAME = '\0\0\0\0'

-- Whether the page is stored under another name of its site: http or https, with or without www.
local function has_twin(domain, entry)
  local address = address_of(entry)
  local bare = string.gsub(string.sub(address, 2), '^www%.', '')
  local authority = string.gsub(string.match(bare, '^[^/]*'), ' ', function() return domain.name end)
  for name, start in pairs(TWIN_STARTS) do
    local other = string.sub(name, 1, 1) .. (#name > 1 and 'www.' or '') .. bare
    if other ~= address and redis.call('EXISTS', site_key(start .. authority)) == 1
      and has_hash('pages', short_hash(domain.name .. other)) then
      return true
    end
  end
  return false
end

local function twin_id(entry)
  return string.char(TWIN, 0) .. two_bytes_at(entry, SECTION) .. string.match(address_of(entry), '^[^/]*')
end

-- Nil for an entrance, which is always fetched: a seed, or a link from another site's text.
local function link_id(entry)
  local look, name = prior_of(entry)
  local is_remote = string.byte(entry, BARREN_RUN) > 0
  if (name or NO_NAME) == NO_NAME and not is_remote then return end
  return string.char(look, is_remote and 1 or 0, kind_of(entry) == SITEMAP and 1 or 0) .. (name or NO_NAME)
end

local function family_of(domain, entry)
  local id = has_twin(domain, entry) and twin_id(entry) or link_id(entry)
  return id and load_family(domain, id)
end

local function is_judged(entry)
  local kind = kind_of(entry)
  return crawl_number('patience') > 0 and (kind == PAGE or kind == FEED or kind == SITEMAP)
end

-- What the evidence says of a family.

local function is_exhausted(domain) return domain.barren >= crawl_number('patience') end

local function is_in_doubt(family)
  return family.misses >= LOOKS[family.look].doubt + math.min(math.max(family.fruits - 1, 0), MAX_CREDIT)
end

local function scale() return math.max(crawl_number('patience') / DEFAULT_PATIENCE, 1) end

local function holds_text(family) return (family.found > 0 or family.texts > 1) and family.misses < NEAR_ZERO * scale() end

-- New stories bring their own reply and edit links, which are no reason to sample again what a finished crawl has settled.
local function has_settled_size(domain, family)
  return (family.look == NAMESPACE or family.look == ACTION) and redis.call('SISMEMBER', key('revisited'), domain.name) == 1
end

local function wants_sample(domain, family)
  if family.size == 0 then return false end
  if holds_text(family) or crawl_number('patience') == 0 then return true end
  if family.is_covered == 1 then return family.proof < COVERED_SAMPLE end
  local doublings = math.floor(math.log(math.max(family.size / SMALL_POOL, 1)) / math.log(2))
  return family.proof < LOOKS[family.look].sample * scale() + (has_settled_size(domain, family) and 0 or doublings)
end

-- The share of a pool that is estimated to have text: that of its samples. Articles may hide among blank pages with
-- ordinary links, so those count half a find where there was none. A family of copies is taken at its word.
local function text_share(family)
  if family.drawn == 0 then return 0 end
  if holds_text(family) and family.found > 0 then return family.found / family.drawn end
  local blank_share = family.look <= ORDINARY and family.blanks / family.drawn or 0
  return blank_share / 2 / (family.drawn + 1)
end

-- Families that want a sample are kept in two sorted sets: `remote` for those that wait while the domain is exhausted.

local function wanting_key(domain, group) return key('wanting', group, domain.name) end

local function save_family(domain, family)
  store_family(domain, family, text_share(family))
  if family.size == 0 and not family.was_pooled then return end
  local may_be_trap = family.is_remote and not (holds_text(family) and family.last >= BLANK)
  local group = wants_sample(domain, family) and (may_be_trap and 'remote' or 'near')
  for _, name in ipairs({'near', 'remote'}) do
    if name == group then
      redis.call('ZADD', wanting_key(domain, name), family.misses + family.look / 8, family.id)
    else
      redis.call('ZREM', wanting_key(domain, name), family.id)
    end
  end
end

local function next_to_sample(domain)
  if domain.pooled == 0 then return end
  local near, remote = wanting_key(domain, 'near'), wanting_key(domain, 'remote')
  local may_go_far = not is_exhausted(domain) or crawl_number('patience') == 0
  return redis.call('ZRANGE', may_go_far and earliest(remote) < earliest(near) and remote or near, 0, 0)[1]
end

-- A domain that wants a sample has work, though its queue is empty.
local function review(domain) domain.wants_sample = next_to_sample(domain) and 1 or 0 end

local function resize(domain, family, change)
  resize_pool(domain, family, LOOKS[family.look].reason, change)
  family.was_pooled = true
end

-- Before a request.

-- The origin to which this section of a site has been redirecting. The URL is then queued there without asking, and
-- goes last itself. In its turn it is a twin if the guess gave a page, and otherwise it is asked for after all.
function judge.guess_move(domain, entry)
  if not is_judged(entry) or has_flag(entry, SAMPLE) or string.byte(entry, PRIORITY) == 0 then return end
  local stored = redis.call('HEXISTS', families_key(domain), twin_id(entry)) == 1 and load_family(domain, twin_id(entry))
  return stored and stored.moved_to ~= 0 and stored.misses >= MOVES and stored.moved_to or nil
end

-- Whether the entry is to be fetched now. If not, it has been put last in the queue or in its family's pool.
function judge.admits(domain, entry)
  local family = is_judged(entry) and not has_flag(entry, SAMPLE) and family_of(domain, entry)
  if not family or not (is_in_doubt(family) or (family.is_remote and is_exhausted(domain))) then return true end
  if string.byte(entry, PRIORITY) > 0 then
    push(domain, with_byte(entry, PRIORITY, 0))
  else
    redis.call('RPUSH', pool_key(domain, family.id), entry)
    resize(domain, family, 1)
    save_family(domain, family)
    review(domain)
  end
  return false
end

-- Takes a sample out of the pool that is next, for a domain with an empty queue.
function judge.draw(domain)
  local id, entry = next_to_sample(domain), TOMBSTONE
  if id then
    local family = load_family(domain, id)
    entry = take_random(domain, family)
    resize(domain, family, -1)
    save_family(domain, family)
  end
  review(domain)
  return entry
end

-- After a request.

-- LINKS, CHAIN, ONWARD or nil, by the entries that the response put in the frontier.
local function outcome_of_links(domain, entry, added)
  local _, own_name = prior_of(entry)
  local outcome, asked = nil, {}
  for _, link in ipairs(added) do
    local look, name = prior_of(link)
    local id = link_id(link)
    if name == own_name and look <= INDEX and look ~= VIEW then
      outcome = CHAIN
    elseif id and not asked[id] then
      asked[id] = true
      if load_family(domain, id).last == TEXT then return LINKS end
      if look <= NOFOLLOW or look == INDEX then outcome = outcome or ONWARD end
    elseif not id then
      outcome = outcome or ONWARD
    end
  end
  return outcome
end

-- Nil for a redirect to a new page, which is judged in its place.
local function outcome_of(domain, entry, family, evidence, added)
  if family.look == TWIN then -- all its links are new, by their name alone
    if evidence.gave == 'text' or evidence.has_own_text then return TEXT end
    return (evidence.is_blank or evidence.is_inconclusive) and BLANK or NOTHING
  end
  if evidence.has_own_text and not (evidence.is_noindex and family.look >= NAMESPACE) then
    -- The text of a list is that of the pages which it leads to.
    return family.look == INDEX and outcome_of_links(domain, entry, added) == LINKS and LINKS or TEXT
  end
  if evidence.gave == 'detour' and #added > 0 then return end
  local outcome = evidence.leads_on and CHAIN or outcome_of_links(domain, entry, added)
  if outcome == LINKS or (outcome and family.is_covered == 0) then return outcome end
  return evidence.is_inconclusive and ONWARD or evidence.is_blank and BLANK or NOTHING
end

local function note_outcome(domain, family, outcome, is_sample)
  family.last = outcome
  if is_sample then
    -- A dubious family's first text proves little, since even a log-in form has new text once.
    local is_find = outcome == TEXT and (family.texts > 0 or LOOKS[family.look].reason ~= 'redundant')
    family.drawn, family.found = family.drawn + 1, family.found + (is_find and 1 or 0)
    family.blanks = family.blanks + (outcome == BLANK and 1 or 0)
    family.proof = family.proof + (outcome == NOTHING and 1 or outcome == CHAIN and 0 or LOOKS[family.look].weak)
  end
  family.misses = family.misses + 1
  if outcome > LINKS then return end
  family.misses, family.proof, family.fruits = 0, 0, family.fruits + 1
  family.texts = family.texts + (outcome == TEXT and 1 or 0)
  local entries = family.size > 0 and not is_in_doubt(family) and redis.call('LPOP', pool_key(domain, family.id), RETURNS)
  if entries then
    for _, entry in ipairs(entries) do push(domain, with_byte(entry, PRIORITY, 1)) end
    resize(domain, family, -#entries)
  end
end

-- `barren` counts a domain's requests since new text. Text takes it below zero, further for each page in a row, so
-- that a site that gave much is trusted for longer.
function judge.charge(domain, cost)
  domain.barren = domain.barren + cost
  review(domain)
end

-- A dead end that a page with text links to is no part of a trap. Nor is a blank page much of one, unless it is a view,
-- since views can nest without end.
local function cost_of(family, outcome)
  if outcome ~= BLANK and outcome ~= NOTHING then return 1 end
  if not family.is_remote then return 0 end
  return outcome == BLANK and family.look ~= VIEW and LOOKS[family.look].weak or 1
end

-- The share of its cost that a page is charged: less with a new photograph, and none if that has a new caption.
local function charged_share(domain, evidence)
  local is_new = false
  for _, hash in ipairs(evidence.photographs) do
    is_new = add_hash('photographs', short_hash(domain.name .. hash)) or is_new
  end
  if not is_new then return 1 end
  return add_hash('photographs', short_hash(domain.name .. evidence.caption)) and 0 or PHOTOGRAPH_COST
end

local function reward(domain)
  domain.barren = math.max(math.min(domain.barren, 0) - 1, -MAX_TRUST)
  review(domain)
end

local function note_move(domain, entry, moved_to)
  if not moved_to and redis.call('HEXISTS', families_key(domain), twin_id(entry)) == 0 then return end
  local twin = load_family(domain, twin_id(entry))
  if twin.id ~= twin_id(entry) or (not moved_to and twin.moved_to == 0) then return end
  twin.misses = twin.moved_to == moved_to and twin.misses + 1 or 1
  twin.moved_to = moved_to or 0
  save_family(domain, twin)
end

-- A round of `update` asks for pages that are known to be there, so their answers say nothing of a family. The text of
-- the round's new stories would give a trap that has used up the domain's patience as much again, so that stays left.
local function note_revisit(domain)
  redis.call('SADD', key('revisited'), domain.name)
  if not is_exhausted(domain) or crawl_number('patience') == 0 then return end
  redis.call('DEL', wanting_key(domain, 'remote'))
  review(domain)
end

-- Learns from an answer. `added` are the entries that it put in the frontier.
function judge.record(domain, entry, evidence, added)
  if evidence.gave == 'served' then return end
  if has_flag(entry, REVISIT) then return note_revisit(domain) end
  local cost = evidence.gave == 'elsewhere' and 0 or 1
  if is_judged(entry) or kind_of(entry) == RENDER then
    note_move(domain, entry, evidence.moved_to ~= '' and evidence.moved_to or nil)
    local family = family_of(domain, entry)
    if family then
      local is_covered = family.look == INDEX and redis.call('HGET', site_key((origin_of(domain.name, entry))), 'has_all_posts')
      family.is_covered = is_covered and 1 or 0
      local outcome = outcome_of(domain, entry, family, evidence, added)
      if outcome then note_outcome(domain, family, outcome, has_flag(entry, SAMPLE)) end
      cost = cost_of(family, outcome)
      if cost == 1 and family.look ~= VIEW then cost = charged_share(domain, evidence) end
      save_family(domain, family)
    elseif crawl_number('patience') > ENTRANCE_CREDIT then
      domain.barren = math.min(domain.barren, crawl_number('patience') - ENTRANCE_CREDIT)
    end
  end
  if evidence.is_document then add_hash('pages', address_hash(domain.name, entry)) end
  if evidence.gave == 'text' or evidence.has_own_text then reward(domain) else judge.charge(domain, cost) end
end

-- What an operator asks for.

function judge.restore_patience(domain)
  domain.barren = math.min(domain.barren, 0)
  review(domain)
end

-- Queues a domain's pools of one reason, to be fetched without being judged. Gives the number of URLs.
function judge.release(domain, reason)
  local total = 0
  for _, id in ipairs(redis.call('SMEMBERS', key('pools', reason, domain.name))) do
    local family = load_family(domain, id)
    total = total + return_list(domain, pool_key(domain, id), true)
    resize(domain, family, -family.size)
    save_family(domain, family)
  end
  review(domain)
  return total
end

-- Looks again at some domains that have URLs aside for a reason, if TRAP_PATIENCE is not what they were judged by. Up
-- to version 2 such URLs were in one list and had not been sampled at random, so those are queued to be judged anew.
function steps.rejudge(call)
  for _, name in ipairs(call.names) do
    local domain = load_domain(name)
    if bring_back(domain, call.reason, name) > 0 then domain.barren = math.min(domain.barren, 0) end
    redis.call('DEL', key('shapes', name), key('families', name))
    for _, id in ipairs(redis.call('SMEMBERS', key('pools', call.reason, name))) do
      redis.call('SADD', key('aside', call.reason), name)
      save_family(domain, load_family(domain, id))
    end
    review(domain)
  end
end

end
