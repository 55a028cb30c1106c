-- A worker's heartbeat. Returns nothing, or the description under which other
-- workers serve the room and the milliseconds that it has left.
local about, workers = KEYS[1], KEYS[2]
local description, worker, slots, lapse = ARGV[1], ARGV[2], ARGV[3], ARGV[4]

local theirs = redis.call('GET', about)
if theirs and theirs ~= description then
  return {theirs, redis.call('PTTL', about)}
end
local time = redis.call('TIME')
redis.call('SET', about, description, 'PX', lapse)
redis.call('HSET', workers, worker, string.format('%d %d', time[1] * 1000 + time[2] / 1000, slots))
redis.call('PEXPIRE', workers, lapse)
return {}
