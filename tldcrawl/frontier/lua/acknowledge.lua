-- Ending leases. A worker calls this only when the records of these requests are on disk.

local endings = {}

-- Nothing came of it, and it is nobody's fault.
function endings.returned(domain, entry) push(domain, entry, true) end

function endings.excluded(domain, entry) set_aside('excluded', domain.name, entry) end

function endings.redundant(domain, entry) set_aside('redundant', domain.name, entry) end

function endings.moved(domain, entry) push(domain, with_byte(entry, PRIORITY, 0)) end

function endings.skipped() count('queued', -1) end

function endings.postponed(domain, _, ack) put_off(domain, ack.entry, ack.pause) end

function endings.guessed(domain, entry) push(domain, toggled(entry, BARE), true) end

-- The site is well, and the URL is worth another request.
function endings.again(domain, entry) try_again(domain, entry, true) end

function endings.futile(domain, entry) set_aside('failed', domain.name, with_byte(entry, ATTEMPTS, 0)) end

local function record_gain(domain, entry, gain)
  local site = site_record(domain, entry)
  if gain.needs_javascript then note_scripted_site(domain.name) end
  domain.pages = domain.pages + gain.documents
  if site ~= domain then site.pages = site.pages + gain.documents end
  if gain.new_words > 0 then redis.call('ZINCRBY', key('yields'), gain.new_words, site.name) end
  for _, hash in ipairs(gain.text_hashes) do add_hash('text', hash) end
  for _, hash in ipairs(gain.passed_documents) do count('passed documents', add_hash('text', hash) and 1 or 0) end
end

function endings.answered(domain, entry, ack, added)
  local evidence = ack.evidence
  count('queued', -1)
  if kind_of(entry) ~= RENDER then
    local origin = origin_of(domain.name, entry)
    if ack.was_sent then
      -- A temporary redirect may yet lead to a page that says that the site is down.
      if not ack.is_temporary then redis.call('HDEL', site_key(origin), 'failures', 'errors', 'reason', 'parkings') end
      if ack.is_denied then note_denial(origin, entry) else redis.call('DEL', key('denied', origin)) end
    end
    if crawl.worked_at ~= now then set_crawl('worked_at', now) end
    domain.bytes = domain.bytes + ack.size_bytes
  end
  evidence.leads_on = ack.leads_on
  judge.record(domain, entry, evidence, added)
  for _, page in ipairs(ack.covered) do
    add_hash('seen', page[3])
    add_hash('posts', address_hash(domain.name, page[2]))
    add_hash('pages', address_hash(domain.name, page[2]))
  end
  record_gain(domain, entry, ack.gain)
  translations.note_answer(domain, entry)
end

local function fail_robots(entry, ack)
  count('queued', -1)
  local owner = owner_of(entry)
  redis.call('HSET', site_key(owner), 'priority', string.byte(entry, PRIORITY))
  local wait = fail_site(owner, ack.reason, ack.is_hopeless)
  if wait then
    redis.call('HSET', site_key(owner), 'gate', 'resting')
    redis.call('ZADD', key('resting'), now + math.max(wait - ack.age, 0), owner)
  end
end

function endings.rules(domain, entry, ack, _, agent)
  local owner, own, is_robots = owner_of(entry), origin_of(domain.name, entry), kind_of(entry) == ROBOTS
  if is_robots and is_banned(owner, ack.is_denied) then
    ack.reason = 'status 403'
    return fail_robots(entry, ack)
  end
  count('queued', -1)
  local owner_domain, store = domain_of_site(owner), is_robots and store_robots or store_tdmrep
  if redis.call('HEXISTS', site_key(owner), is_robots and 'read' or 'tdmrep_read') == 0 then
    judge.charge(owner_domain, 1) -- or wildcard hosts would cost three times what other traps do
  end
  store(owner, owner_domain.name, ack, agent)
  if ack.is_own_too and own ~= owner then store(own, domain.name, ack, agent) end
  if not is_robots then open_site(owner) end
end

function endings.failed(domain, entry, ack)
  if is_site_rules(entry) then return fail_robots(entry, ack) end
  local origin = origin_of(domain.name, entry)
  local wait = fail_site(origin, ack.reason, ack.is_hopeless)
  if not wait then return set_aside('parked', origin, entry) end
  domain.rest_until = math.max(domain.rest_until, domain.ended + wait)
  -- Were it alone in the queue, one page could fail five times in a row, and so get a site suspended that is well.
  local other = is_sampling(domain) and not top_level(domain) and judge.draw(domain) or TOMBSTONE
  if other ~= TOMBSTONE then push(domain, as_sample(with_byte(other, PRIORITY, string.byte(entry, PRIORITY)))) end
  try_again(domain, entry)
end

function endings.hopeless(domain, entry, ack)
  ack.is_hopeless = true
  endings.failed(domain, entry, ack)
end

-- A firewall answered with a challenge. The URL goes last, and is blamed only if the site has just given other pages.
function endings.challenged(domain, entry, ack)
  local site = redis.call('HMGET', site_key((origin_of(domain.name, entry))), 'failures', 'parkings')
  if site[1] or site[2] then entry = with_byte(entry, ATTEMPTS, 0) end
  endings.failed(domain, with_byte(entry, PRIORITY, 0), ack)
end

-- The site answers, but with an error for this page.
function endings.broken(domain, entry, ack)
  if redis.call('HINCRBY', site_key((origin_of(domain.name, entry))), 'errors', 1) >= MAX_ERRORS then
    return endings.hopeless(domain, entry, ack)
  end
  local wait = crawl_number('delay') * 2 ^ string.byte(entry, ATTEMPTS)
  domain.rest_until = math.max(domain.rest_until, domain.ended + wait)
  try_again(domain, entry)
end

local function store_notes(origin, notes)
  for name, note in pairs(notes) do
    if note == '' then redis.call('HDEL', site_key(origin), name) else redis.call('HSET', site_key(origin), name, note) end
  end
end

-- A failure at the end of a redirect may be that of the URL first asked for. Gives that URL's domain and entry.
local function original_of(ack)
  for _, hash in ipairs(ack.unseen) do
    remove_hash('seen', hash)
    remove_hash('asked', hash)
  end
  local domain = load_domain(ack.original[1])
  domain.needs_filing = true
  return domain, ack.original[2]
end

function steps.acknowledge(call)
  local stale = {}
  note_work()
  for number, ack in ipairs(call.acks) do
    local domain = load_domain(ack.domain)
    -- Even on a lease that was lost, a request was made, and the site's wishes hold.
    if ack.was_sent then domain.ended = math.max(domain.ended, now + 1 - ack.age) end
    if ack.rest > 0 then domain.rest_until = math.max(domain.rest_until, now + 1 + ack.rest - ack.age) end
    domain.needs_filing = true
    if domain.lease == call.worker .. ' ' .. ack.serial then
      local entry = end_lease(call.worker, domain)
      if next(ack.notes) then store_notes((origin_of(domain.name, entry)), ack.notes) end
      set_standing(domain, ack.standing)
      count_all(ack.counts)
      abroad.record(domain, entry, ack.evidence and ack.evidence.finding, ack.was_sent)
      abroad.count_posts(domain, entry, ack.counts)
      if ack.original then domain, entry = original_of(ack) end
      endings[ack.ending](domain, entry, ack, add_entries(ack.additions), call.agent)
    else
      stale[#stale + 1] = number - 1
    end
  end
  return stale
end
