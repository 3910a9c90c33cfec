-- The guards of one log's part of a commit, and its writing.
--@include keys
--@include staged
--@include effects
--@include data-keys
--@include memory-use

local heads = Stage.hash(keys.heads)
-- The namespace's size before this commit, read only for an admission, and what the commit has added.
local bytesBefore
local bytesAdded = 0

local function refusalAtDoor(admission, growth)
  for place, ceiling in ipairs(admission.ceilings) do
    if not openIndex(ceiling.index):isSmallerThan(ceiling.limit) then
      return { status = 'at-ceiling', ceiling = place - 1 }
    end
  end
  bytesBefore = bytesBefore or tonumber(redis.call('GET', keys.bytes) or 0)
  if bytesBefore + bytesAdded + growth > admission.maxBytes then return { status = 'over-bytes' } end
  if not hasMemory(bytesAdded + growth, admission.maxMemoryPercent) then return { status = 'over-memory' } end
end

local function isAnyHalted(logs)
  for _, log in ipairs(logs) do
    if halted:get(log) then return true end
  end
end

-- Answers the log's outcome, or nothing if that is a plain `committed`.
local function commitLog(change)
  local head, bytes = parseHead(heads:get(change.log))
  if head ~= change.expectedHead then return { status = 'stale' } end
  if change.unhalted and isAnyHalted(change.unhalted) then return { status = 'halted' } end

  local growth = change.replace and -bytes or 0
  if change.head then
    for at = change.firstAt, change.lastAt do growth = growth + #ARGV[at] end
  end
  local refusal = change.admission and refusalAtDoor(change.admission, growth)
  if refusal then return refusal end

  if change.head then
    local key = keys.log(change.log)
    if change.replace then redis.call('UNLINK', key) end
    writeAll('RPUSH', key, ARGV, change.firstAt, change.lastAt)
    heads:set(change.log, string.format('%d ', bytes + growth) .. change.head)
    if change.dataKey ~= nil then setDataKey(change.log, change.dataKey) end
    bytesAdded = bytesAdded + growth
    Stage.hasWritten = true
  end
  local changed = 0
  for i = 1, #change.effects do
    local effect = change.effects[i]
    if effects[effect.type](effect, change) then changed = changed + 1 end
  end
  if change.isRepair then return { status = 'committed', changed = changed } end
end
