-- Forgets a batch, unless another handle has it by now.
if redis.call('HGET', KEYS[1], 'handle') == ARGV[1] then
  redis.call('DEL', KEYS[1])
end
return 0
