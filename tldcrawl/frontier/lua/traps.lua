-- Traps are known by what they yield, not by how they look.
--
-- A domain, and each URL template in it, has a `barren` score: up by one for a request that gave no new text, and
-- down to below zero for one that did, further for each, so that a site that gave much is trusted for longer.
-- A page's new text also clears the template of the page that linked to it, which keeps lists and sitemaps going.

local SUSPECT = 10 -- from this score on, a template's URLs go last in their domain
local TEMPLATE_PATIENCE = 2 / 3 -- of the domain's, so that one calendar does not use up a whole site's
local MAX_TRUST = 1000
local MAX_TEMPLATES = 500

local function template_score(domain, template) return tonumber(redis.call('HGET', key('shapes', domain.name), template)) or 0 end

local function set_template_score(domain, template, score)
  local templates = key('shapes', domain.name)
  if redis.call('HLEN', templates) < MAX_TEMPLATES or redis.call('HEXISTS', templates, template) == 1 then
    redis.call('HSET', templates, template, score)
  end
end

local function trusted(score) return math.max(math.min(score, 0) - 1, -MAX_TRUST) end

-- 'fetch', 'sample', 'later' or 'shelve'.
local function judge_entry(domain, entry)
  local patience = crawl_number('patience')
  if patience == 0 or has_flag(entry, SAMPLE) then return 'fetch' end
  local score = template_score(domain, two_bytes_at(entry, TEMPLATE))
  local unvouched = string.byte(entry, BARREN_RUN) > 0 and score >= 0
  if score >= patience * TEMPLATE_PATIENCE or (unvouched and domain.barren >= patience) then
    -- The 8th, 16th, 32nd and so on are fetched all the same, in case text begins further on.
    domain.shelved = domain.shelved + 1
    return domain.shelved >= 8 and bit.band(domain.shelved, domain.shelved - 1) == 0 and 'sample' or 'shelve'
  end
  return score >= SUSPECT and string.byte(entry, PRIORITY) > 0 and 'later' or 'fetch'
end

local function unshelve(domain)
  domain.shelved = 0
  return bring_back(domain, 'barren', domain.name)
end

local function note_new_text(domain, entry)
  local patience = crawl_number('patience')
  local was_given_up = domain.barren >= patience
  domain.barren = trusted(domain.barren)
  local templates = {[two_bytes_at(entry, TEMPLATE)] = true, [two_bytes_at(entry, PARENT_TEMPLATE)] = true}
  for template in pairs(templates) do
    local score = template_score(domain, template)
    was_given_up = was_given_up or score >= patience * TEMPLATE_PATIENCE
    set_template_score(domain, template, trusted(score))
  end
  if was_given_up then unshelve(domain) end
end

local function note_no_new_text(domain, entry)
  local template = two_bytes_at(entry, TEMPLATE)
  set_template_score(domain, template, template_score(domain, template) + 1)
  if kind_of(entry) ~= SITEMAP then domain.barren = domain.barren + 1 end
end
