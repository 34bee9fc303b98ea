-- markov.lua CHAPTERS: learns which word follows which pair, and writes the next chapter from that.
local state = 1
local function random(limit)
  state = (state * 48271) % 2147483647
  return state % limit + 1
end

local syllables = { "ka", "lo", "mi", "ne", "su", "ta", "ri", "po" }
local function new_word()
  local parts = {}
  for i = 1, random(3) do parts[i] = syllables[random(#syllables)] end
  return table.concat(parts)
end

local function learn(text)
  local model, first, second = {}, "", ""
  for word in text:gmatch("%a+") do
    local key = first .. " " .. second
    model[key] = model[key] or {}
    table.insert(model[key], word)
    first, second = second, word:lower()
  end
  return model
end

local function write(model)
  local lines, first, second = {}, "", ""
  for i = 1, 1000 do
    local words = {}
    for j = 1, 12 do
      local choices = random(4) > 1 and model[first .. " " .. second]
      first, second = second, choices and choices[random(#choices)]:lower() or new_word()
      words[j] = second
    end
    lines[i] = ("%d. %s."):format(i, (table.concat(words, " "):gsub("^%l", string.upper)))
  end
  return table.concat(lines, "\n")
end

local text, length = "", 0
for _ = 1, tonumber(arg[1]) do
  text = write(learn(text))
  length = length + #text
end
print(length)
