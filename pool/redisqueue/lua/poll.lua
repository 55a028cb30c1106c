-- Publishes a batch's progress, and says whether the harness still holds it.
local batch = KEYS[1]
local harness, epoch, progress, ttl = ARGV[1], ARGV[2], ARGV[3], ARGV[4]

local holder, stored, cancel = unpack(redis.call('HMGET', batch, 'handle', 'epoch', 'cancel'))
if holder and holder ~= harness then
  return 'taken'
elseif stored ~= epoch then
  return 'lost'
end
local time = redis.call('TIME')
redis.call('HSET', batch, 'progress', progress, 'polled', string.format('%d', time[1] * 1000 + time[2] / 1000))
redis.call('PEXPIRE', batch, ttl)
return cancel and 'cancelled' or 'held'
