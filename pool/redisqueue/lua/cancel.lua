-- Asks a batch to stop. Returns whether there is such a batch.
if redis.call('EXISTS', KEYS[1]) == 0 then
  return 0
end
redis.call('HSET', KEYS[1], 'cancel', 1)
return 1
