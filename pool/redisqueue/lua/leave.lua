-- Removes a worker, and any whose heartbeat has timed out. The last to go deletes the room's description.
local about, workers = KEYS[1], KEYS[2]
local worker, timeout = ARGV[1], tonumber(ARGV[2])

local oldest = redis.call('TIME')[1] * 1000 - timeout
local removed = redis.call('HDEL', workers, worker)
local entries = redis.call('HGETALL', workers)
for i = 1, #entries, 2 do
  if (tonumber(string.match(entries[i + 1], '^%d+')) or 0) < oldest then
    redis.call('HDEL', workers, entries[i])
  end
end
if removed == 1 and redis.call('EXISTS', workers) == 0 then
  redis.call('DEL', about)
end
return 0
