-- Links whose strategy is slow to score them. Their pages are acknowledged meanwhile, so the links wait here, in
-- parts, with a middle priority. If their worker dies they are queued as they are.

function steps.defer_links(call)
  redis.call('HSET', key('deferred', call.worker), call.part, cmsgpack.pack(call.additions))
  redis.call('SADD', key('deferring'), call.worker)
end

local function drop_deferred(worker, part)
  redis.call('HDEL', key('deferred', worker), part)
  if redis.call('EXISTS', key('deferred', worker)) == 0 then redis.call('SREM', key('deferring'), worker) end
end

local function set_standing(domain, standing)
  domain.bonus = standing.bonus or domain.bonus
  if standing.drop then domain.dropped = 1 end
end

local function count_all(counts)
  for name, amount in pairs(counts) do count(name, amount) end
end

steps.add_counts = count_all

-- The scored links have been added.
function steps.settle_links(call)
  for name, standing in pairs(call.standings) do set_standing(load_domain(name), standing) end
  count_all(call.counts)
  for _, part in ipairs(call.parts) do drop_deferred(call.worker, part) end
end

-- Gives whether it found a part to queue.
local function queue_orphaned_links()
  for _, worker in ipairs(redis.call('SMEMBERS', key('deferring'))) do
    if not redis.call('ZSCORE', key('workers'), worker) then
      local part = redis.call('HRANDFIELD', key('deferred', worker), 1, 'WITHVALUES')
      add_entries(cmsgpack.unpack(part[2]))
      drop_deferred(worker, part[1])
      return true
    end
  end
  return false
end
