#!lua flags=allow-oom
-- Binds a key to a holder, unless another than `replacing` holds it, and renews the binding.
-- Request: { holder, idleMs, replacing? }
-- Reply: who holds it now.
--@include request

local key = prefix .. 'holder'
local holder = redis.call('GET', key)
if not holder or holder == request.replacing then holder = request.holder end
redis.call('SET', key, holder, 'PX', string.format('%d', math.max(1, request.idleMs)))
return holder
