-- Runs one step. ARGV has its name, the crawl's id, its argument and, from a worker, the time that it expects.

if ARGV[1] ~= 'open' and crawl.id ~= ARGV[2] then return redis.error_reply('OTHERCRAWL') end

-- Redis refuses a script's first write when it is past maxmemory, unless that write frees memory. Workers stop
-- taking leases well before the limit, and what they have already fetched must still be acknowledged.
redis.call('DEL', key('nothing'))

local was_idle = false
if ARGV[1] == 'join' or ARGV[4] ~= '' then
  was_idle = keep_time(tonumber(ARGV[4]))
  if crawl.run_id ~= RUN_ID then note_restart() end
end
local result = steps[ARGV[1]](cmsgpack.unpack(ARGV[3]))
if was_idle and redis.call('HEXISTS', key('counts'), 'requests') == 1 then hold_all() end
save_domains()
save_hash_sets()
save_counts()
return cmsgpack.pack({result or false, wall})
