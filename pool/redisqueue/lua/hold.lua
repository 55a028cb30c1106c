-- Publishes a batch's progress, and says how the handle stands.
local batch = KEYS[1]
local handle, epoch, progress, life = ARGV[1], ARGV[2], ARGV[3], ARGV[4]

local holder, held, cancel = unpack(redis.call('HMGET', batch, 'handle', 'epoch', 'cancel'))
if holder and holder ~= handle then
  return 'taken'
elseif held ~= epoch then
  return 'lost'
end
local time = redis.call('TIME')
redis.call('HSET', batch, 'progress', progress, 'polled', string.format('%d', time[1] * 1000 + time[2] / 1000))
redis.call('PEXPIRE', batch, life)
return cancel and 'cancelled' or 'held'
