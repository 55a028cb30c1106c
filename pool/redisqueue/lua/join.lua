-- Gives a batch to a harness, unless another has polled lately.
-- Returns the harness that had the batch, and when it polled, or '0' if the batch was given.
local batch = KEYS[1]
local harness, epoch, name, location, timeout, ttl = ARGV[1], ARGV[2], ARGV[3], ARGV[4], tonumber(ARGV[5]), ARGV[6]

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local holder, polled = unpack(redis.call('HMGET', batch, 'handle', 'polled'))
if holder and holder ~= harness then
  if math.abs(now - (tonumber(polled) or 0)) < timeout then
    return {holder, polled}
  end
  redis.call('HDEL', batch, 'cancel')
end
redis.call('HSET', batch, 'handle', harness, 'epoch', epoch, 'name', name, 'location', location, 'polled', string.format('%d', now))
redis.call('PEXPIRE', batch, ttl)
return {holder or '', '0'}
