package repoconfig

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/untrusted"
)

// Names and descriptions are limited because they are sent in every request to the model.
const (
	maxSkillName        = 64
	maxSkillDescription = 1024
)

// allowedTool matches one entry of allowed-tools, up to a space or a comma outside parentheses.
var allowedTool = lazyregexp.New(`(\([^)]*\)?|[^\s,])+`)

func (c *Config) loadSkills(r *reader, opts Options) {
	broken := map[string]bool{} // A broken skill must not be replaced by one of the same name from a later folder.
	for _, dir := range slices.Backward(opts.folders()) {
		for _, folder := range []string{".github/skills", ".agents/skills", ".claude/skills"} {
			c.addSkills(r, path.Join(dir, folder), broken)
		}
	}
}

func (c *Config) addSkills(r *reader, folder string, broken map[string]bool) {
	skillFiles := search{
		wanted:      func(name string) bool { return name == "skill.md" },
		subfolders:  true,
		stopAtMatch: true,
	}
	for _, file := range r.findOrReport(folder, skillFiles) {
		d := r.document(file)
		skill := parseSkill(d)
		switch {
		case d.failed():
			broken[skill.Name] = true
		case !broken[skill.Name] && c.Skill(skill.Name) == nil:
			c.Skills = append(c.Skills, skill)
		}
	}
}

// Skill returns the skill of that name, in any case, or nil.
func (c *Config) Skill(name string) *Skill {
	if i := slices.IndexFunc(c.Skills, func(s Skill) bool { return strings.EqualFold(s.Name, name) }); i >= 0 {
		return &c.Skills[i]
	}
	return nil
}

func parseSkill(d *document) Skill {
	dir := path.Dir(d.file)
	folder := untrusted.Line(path.Base(dir), maxSkillName)
	s := Skill{
		Dir: dir, File: d.file,
		Name:        cmp.Or(d.text("name"), folder),
		Description: strings.Join(strings.Fields(d.text("description")), " "),
		Body:        strings.TrimSpace(d.body),
	}
	s.Infer, s.UserInvocable = d.invocation()
	s.AllowedTools = allowedTools(d.values["allowed-tools"])
	if !d.failed() && s.Body+s.Description == "" {
		d.fail(1, "is empty", "Write the skill, or remove its folder.")
	}
	if d.failed() {
		return s
	}
	if s.Name != folder && (len(s.Name) > maxSkillName || strings.Trim(s.Name, idCharacters+" ") != "") {
		d.warn(d.line("name"), quoted(s.Name)+" cannot be a skill's name, so it is called "+quoted(folder),
			"Use the folder's name.")
		s.Name = folder
	}
	if s.Description == "" {
		d.warn(d.line("description"), "there is no description, so the first line of the body stands in",
			"Add description: with when to use the skill.")
		s.Description = untrusted.Line(strings.TrimLeft(s.Body, "# "), maxSkillDescription)
	}
	if short := untrusted.Line(s.Description, maxSkillDescription); short != s.Description {
		d.warn(d.line("description"), "the description is too long, and was cut", "Keep it to 1,024 characters.")
		s.Description = short
	}
	return s
}

// allowedTools reads a string or a list of them. Anything else allows nothing, and the skill still loads.
func allowedTools(value any) (entries []string) {
	if items, isList := value.([]any); isList {
		for _, item := range items {
			entries = append(entries, allowedTools(item)...)
		}
		return entries
	}
	text, _ := scalar(value)
	return allowedTool.FindAllString(text, -1)
}
