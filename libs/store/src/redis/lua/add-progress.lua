#!lua flags=allow-oom
-- Appends ARGV[2] to a log's progress, and tells the listeners. Progress may be lost, so it is the first
-- thing to give way: past `maxmemory` it is dropped.
-- Request: { log, keep, notice: { channel, message } }
--@include keys
--@include memory-use

local KEPT_MS = 3600000
-- The count outlasts the items. If it began again, a follower would take new items for ones that it has had.
local COUNT_KEPT_MS = 90 * 24 * 3600000

if not hasMemory(0, 100) then return end
local key = keys.progress(request.log)
local seq = redis.call('INCR', keys.progressSeq(request.log))
redis.call('PEXPIRE', keys.progressSeq(request.log), string.format('%d', COUNT_KEPT_MS))
if redis.call('RPUSH', key, seq .. ' ' .. ARGV[2]) > request.keep then
  redis.call('LTRIM', key, -request.keep, -1)
end
redis.call('PEXPIRE', key, KEPT_MS)
redis.call('PUBLISH', request.notice.channel, request.notice.message)
