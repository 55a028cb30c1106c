-- Makes a handle the batch's, unless another has polled lately.
-- Returns the handle that had the batch, and when it polled if that is too recent.
local batch = KEYS[1]
local handle, epoch, name, location, silence, life = ARGV[1], ARGV[2], ARGV[3], ARGV[4], tonumber(ARGV[5]), ARGV[6]

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local holder, polled = unpack(redis.call('HMGET', batch, 'handle', 'polled'))
if holder and holder ~= handle then
  if math.abs(now - (tonumber(polled) or 0)) < silence then
    return {holder, polled}
  end
  redis.call('HDEL', batch, 'cancel')
end
redis.call('HSET', batch, 'handle', handle, 'epoch', epoch, 'name', name, 'location', location, 'polled', string.format('%d', now))
redis.call('PEXPIRE', batch, life)
return {holder or '', ''}
