-- The frontier's clock: Redis's wall clock, less the steps that NTP or an operator has given it.
--
-- Redis has no monotonic clock, but each worker has. With each call it sends the time that it expects Redis's to show.
-- If that is well ahead, or has gone back, no time counts as having passed since the last call. So a step can lengthen
-- a delay by a moment, and never shortens it. Commands read this clock, and only workers move it.

local STEP = 100 -- NTP steps a clock that is 128 ms out, and slews it otherwise
local IDLE = 1500 -- with no call for this long, no worker is running

local time = redis.call('TIME')
local wall = time[1] * 1000 + math.floor(time[2] / 1000)
local reading = wall + crawl_number('clock_offset')
local now = math.max(reading, crawl_number('clock'))

-- Gives whether time has passed that no worker can vouch for, as when a crawl is started again.
local function keep_time(expected_wall)
  local last = crawl_number('clock')
  if reading < last or (expected_wall and wall > expected_wall + STEP) then
    now = last
    set_crawl('clock_offset', now - wall)
  end
  if now > last then set_crawl('clock', now) end
  return not expected_wall and now > last + IDLE
end
