-- A worker's heartbeat. If other workers describe the room differently, it only
-- returns their description and the milliseconds until that expires.
local about, workers = KEYS[1], KEYS[2]
local description, worker, slots, timeout = ARGV[1], ARGV[2], ARGV[3], ARGV[4]

local theirs = redis.call('GET', about)
if theirs and theirs ~= description then
  return {theirs, redis.call('PTTL', about)}
end
local time = redis.call('TIME')
redis.call('SET', about, description, 'PX', timeout)
redis.call('HSET', workers, worker, string.format('%d %d', time[1] * 1000 + time[2] / 1000, slots))
redis.call('PEXPIRE', workers, timeout)
return {}
