#!lua flags=allow-oom
-- Replaces each log's key, if it is still wrapped as `from`.
-- Request: { swaps: [{ log, from, to }] }, where `to` is a `DataKey` as JSON.
-- Reply: how many were replaced.
--@include data-keys

local swapped = 0
for _, swap in ipairs(request.swaps) do
  local old = redis.call('HGET', keys.dataKeys, swap.log)
  if old and cjson.decode(old).wrapped == swap.from then
    setDataKey(swap.log, swap.to)
    swapped = swapped + 1
  end
end
return swapped
