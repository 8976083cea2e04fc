-- Moving the tails of long queues to files and back. A tail stays in `spilling` until its file is on disk,
-- so if the worker dies, the next to call spill_begin writes the same file.

local SPILL_SIZE = 2000

function steps.spill_begin(call)
  local pending = redis.call('GET', key('spilling'))
  if pending then return cmsgpack.unpack(pending) end
  local name = call.is_needed and highest('spillable')
  if not name then return false end
  local domain, entries = load_domain(name), {}
  local room = math.min(SPILL_SIZE, domain.size - SPILL_KEEP)
  for position = #domain.levels, 1, -1 do
    local level = string.byte(domain.levels, position)
    if room == 0 then break end
    local tail = redis.call('RPOP', queue_key(domain, level), room)
    for _, entry in ipairs(tail) do
      if entry ~= TOMBSTONE then entries[#entries + 1] = entry end
    end
    room = room - #tail
    forget_level_if_empty(domain, level)
  end
  domain.size = domain.size - #entries
  local tail = {call.file, name, entries}
  redis.call('SET', key('spilling'), cmsgpack.pack(tail))
  return tail
end

function steps.spill_end(file)
  local pending = redis.call('GET', key('spilling'))
  local tail = pending and cmsgpack.unpack(pending)
  if not tail or tail[1] ~= file then return end
  redis.call('DEL', key('spilling'))
  if #tail[3] == 0 then return end
  local domain = load_domain(tail[2])
  redis.call('RPUSH', key('spills', domain.name), file)
  domain.spilled = domain.spilled + #tail[3]
  count('on disk', #tail[3])
end

-- Domains that are running short, each with its next file.
function steps.hungry(most)
  local wanted = {}
  for i, name in ipairs(redis.call('SRANDMEMBER', key('hungry'), most)) do
    wanted[i] = {name, redis.call('LINDEX', key('spills', name), -1)}
  end
  return wanted
end

-- For a file that is gone. The audit at the end of the crawl queues its URLs again.
function steps.lose_spill(call)
  redis.call('LREM', key('spills', call.domain), -1, call.file)
  if redis.call('EXISTS', key('spills', call.domain)) == 1 then return end
  local domain = load_domain(call.domain)
  count('on disk', -domain.spilled)
  count('queued', -domain.spilled)
  domain.spilled = 0
end

-- The entries come last first, as spill_begin took them.
function steps.refill(call)
  if redis.call('LREM', key('spills', call.domain), -1, call.file) == 0 then return false end
  local domain = load_domain(call.domain)
  for i = #call.entries, 1, -1 do push(domain, call.entries[i]) end
  domain.spilled = domain.spilled - #call.entries
  count('on disk', -#call.entries)
  steps.lose_spill(call) -- settles the count of any that were lost before
  return true
end
