-- Workers and their leases. A worker's leases last as long as it keeps renewing itself in `workers`.

local COMPANY_TIME = 3000 -- others are running if one renewed this lately
local HANG_UP_TIME = 500 -- that a worker takes to end a download, once it has learnt that its lease is lost

local function leases_key(worker) return key('leases', worker) end

local function end_lease(worker, domain)
  redis.call('HDEL', leases_key(worker), domain.name)
  local entry = domain.entry
  domain.lease, domain.entry, domain.needs_filing = '', '', true
  return entry
end

-- Queues an entry again after an attempt that failed, or sets it aside after the last.
local function try_again(domain, entry, at_front)
  local attempts = string.byte(entry, ATTEMPTS) + 1
  if attempts < MAX_ATTEMPTS or is_site_rules(entry) then
    push(domain, with_byte(entry, ATTEMPTS, math.min(attempts, MAX_ATTEMPTS)), at_front)
  else
    set_aside('failed', domain.name, with_byte(entry, ATTEMPTS, 0))
  end
end

-- The request may have been under way until now. It counts as an attempt, in case this page is what kills workers.
local function recover_lease(worker, name)
  local domain = load_domain(name)
  domain.ended = now
  try_again(domain, end_lease(worker, domain), true)
end

local function hold_all() set_crawl('hold_until', math.max(now + crawl_number('delay'), crawl_number('hold_until'))) end

-- Redis may have lost its last writes, and with them leases whose requests are still under way. So nothing is leased
-- until each worker has called, and so learnt to hang up, or has been silent for so long that it has hung up anyway.
local function note_restart()
  set_crawl('run_id', RUN_ID)
  set_crawl('restarted', now)
  hold_all()
  for _, worker in ipairs(redis.call('ZRANGE', key('workers'), 0, -1)) do redis.call('SADD', key('absent'), worker) end
end

local function note_presence(worker, quiet_since)
  if redis.call('SREM', key('absent'), worker) == 0 then return end
  set_crawl('quiet_since', math.max(quiet_since, crawl_number('quiet_since')))
  hold_all()
end

local function remove_worker(worker)
  for _, name in ipairs(redis.call('HKEYS', leases_key(worker))) do recover_lease(worker, name) end
  redis.call('ZREM', key('workers'), worker)
  redis.call('HDEL', key('reports'), worker)
  note_presence(worker, now)
end

-- `epoch` counts the calls after which the crawl folders must be audited again.
local function note_work() redis.call('HINCRBY', key('crawl'), 'epoch', 1) end

local function remove_expired_worker(lease_time)
  local worker = redis.call('ZRANGEBYSCORE', key('workers'), '-inf', now, 'LIMIT', 0, 1)[1]
  if worker and now > crawl_number('restarted') + lease_time then remove_worker(worker) end
end

-- Makes the crawl if Redis has none, and gives the one that it has.
function steps.open(wanted)
  if not crawl.id and wanted.create then
    set_crawl('id', wanted.id)
    set_crawl('version', VERSION)
    set_crawl('clock', now)
    if wanted.is_rebuilding then set_crawl('rebuilding', '1') end
    set_crawl('scope', wanted.scope)
    set_crawl('run_id', RUN_ID)
  end
  return crawl
end

-- A worker that joins others may lengthen the delay, but not shorten it.
function steps.join(rules)
  local has_company = now - crawl_number('renewed_at') < COMPANY_TIME
  upgrade()
  note_work()
  -- Version 1 did not note which folders its workers wrote to.
  if redis.call('EXISTS', key('folders')) == 0 and redis.call('HEXISTS', key('counts'), 'requests') == 1 then
    redis.call('HSET', key('folders'), 'unknown', 0)
  end
  redis.call('HSETNX', key('folders'), rules.folder, 0)
  set_crawl('renewed_at', now)
  set_crawl('delay', has_company and math.max(rules.delay, crawl_number('delay')) or rules.delay)
  set_crawl('patience', rules.patience)
  set_crawl('probe_wait', rules.probe_wait)
  return {crawl_number('delay'), has_company}
end

local function is_held_back(domain) return domain.blocked ~= '' or due_time(domain) > now end

-- Renews a worker's leases, and takes back those that it does not know of (a reply was lost). Gives the leases that it
-- has lost, and those on which an operator's command keeps it from starting a request.
function steps.renew(call)
  set_crawl('renewed_at', now)
  local is_new = redis.call('ZADD', key('workers'), now + call.lease_time, call.worker) == 1
  note_presence(call.worker, now + HANG_UP_TIME)
  redis.call('HSET', key('reports'), call.worker, cmsgpack.pack({now, call.report}))
  local held, known, lost, revoked = read_hash(leases_key(call.worker)), {}, {}, {}
  local was_steered = now < crawl_number('steered_at') + call.lease_time
  for _, lease in ipairs(call.leases) do
    local name, serial = lease[1], lease[2]
    local is_held = tonumber(held[name]) == serial
    known[name] = known[name] or is_held
    if not is_held then
      lost[#lost + 1] = lease
      if is_new then load_domain(name).ended = now + HANG_UP_TIME end
    elseif crawl.paused == '1' or (was_steered and is_held_back(load_domain(name))) then
      revoked[#revoked + 1] = lease
    end
  end
  for name in pairs(held) do
    if not known[name] then recover_lease(call.worker, name) end
  end
  remove_expired_worker(call.lease_time)
  return {lost, revoked}
end

function steps.leave(worker)
  remove_worker(worker)
  if redis.call('EXISTS', key('workers')) == 0 then set_crawl('renewed_at', 0) end
end

-- Reserves the next start on an IP address, and gives the wait for it. If that is far off, it reserves nothing
-- and gives a time to come back, one interval apart for all who are turned away.
function steps.reserve_address(call)
  local name = key('address', call.address)
  local line = redis.call('HMGET', name, 'next', 'comeback')
  local start = math.max(now, tonumber(line[1]) or 0)
  local is_reserved = start - now <= call.longest_wait
  if not is_reserved then start = math.max(start, tonumber(line[2]) or 0) end
  redis.call('HSET', name, is_reserved and 'next' or 'comeback', start + call.interval)
  redis.call('PEXPIRE', name, math.ceil(math.max(start, tonumber(line[2]) or 0) - now + call.interval) + 1000)
  return {is_reserved, math.ceil(start - now)}
end
