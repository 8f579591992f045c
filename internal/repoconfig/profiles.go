package repoconfig

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

const (
	profileSuffix = ".agent.md"
	idCharacters  = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-"
)

type profileFolder struct {
	*reader
	dir, level string
	subfolders bool
}

// profileFolders lists the folders that may hold profiles, in order of precedence.
func profileFolders(repository *reader, opts Options) []profileFolder {
	var folders []profileFolder
	for _, dir := range slices.Backward(opts.folders()) {
		folders = append(folders, profileFolder{repository, path.Join(dir, ".github/agents"), "repository", opts.Local})
		if opts.Local {
			folders = append(folders, profileFolder{repository, path.Join(dir, ".claude/agents"), "repository", true})
		}
	}
	for _, source := range opts.Shared {
		shared := &reader{fsys: source.FS, prefix: source.Name + ":", diagnostics: repository.diagnostics}
		folders = append(folders, profileFolder{shared, "agents", source.Level, false})
	}
	return folders
}

func (c *Config) loadProfiles(repository *reader, opts Options) {
	owners := map[string]profileFolder{}
	for _, folder := range profileFolders(repository, opts) {
		files, incomplete := folder.find(folder.dir, search{wanted: hasSuffix(".md"), subfolders: folder.subfolders})
		// Sort the longest suffix first, so that ID.agent.md takes precedence over ID.md.
		suffixLength := func(file string) int { return len(path.Base(file)) - len(profileID(file)) }
		slices.SortStableFunc(files, func(a, b string) int { return suffixLength(b) - suffixLength(a) })
		for _, file := range files {
			id := profileID(file)
			owner, taken := owners[id]
			switch {
			case !taken && c.loadProfile(folder, file, id):
				owners[id] = folder
			case taken && owner == folder:
				message := "another file here has the ID " + quoted(id) + ", so this one is ignored"
				folder.report(file).warn(1, message, "Rename or remove one.")
			}
		}
		if incomplete != nil {
			// A file that was not seen might override a later folder's profile, which could allow more tools.
			incomplete.message += ", so weaker levels of agents are not loaded"
			folder.report(folder.dir).add(Error, *incomplete)
			break
		}
	}
	slices.SortFunc(c.Profiles, func(a, b Profile) int { return cmp.Compare(a.ID, b.ID) })
}

func profileID(file string) string {
	name := path.Base(file)
	if cut := len(name) - len(profileSuffix); cut >= 0 && strings.EqualFold(name[cut:], profileSuffix) {
		return name[:cut]
	}
	return strings.TrimSuffix(name, path.Ext(name))
}

// loadProfile loads a profile and reports whether the file takes its ID. A broken profile takes its ID too, so that a
// profile of lower precedence cannot be used in its place.
func (c *Config) loadProfile(folder profileFolder, file, id string) bool {
	d := folder.document(file)
	switch {
	case d.failed():
	case !d.hasHeader && strings.EqualFold(id, "README"):
		d.warn(1, "has no frontmatter, so it is not an agent", "Move it out of the folder to silence this.")
		return false
	case !d.hasHeader:
		d.fail(1, "does not start with frontmatter", "Begin the file with ---, a description: line and --- again.")
	case id == "" || strings.Trim(id, idCharacters) != "":
		d.fail(1, quoted(id)+" cannot be an agent's ID",
			"Name the file with letters, digits, dots, hyphens and underscores.")
	default:
		profile := c.parseProfile(d, id, folder.level)
		if !d.failed() {
			c.Profiles = append(c.Profiles, profile)
			return true
		}
	}
	c.broken[id] = *d.firstError
	return true
}

// Profile finds a profile by ID, then by ID in any case, then by display name.
func (c *Config) Profile(id string) (Profile, error) {
	for _, matches := range []func(profileID, name string) bool{
		func(profileID, _ string) bool { return profileID == id },
		func(profileID, _ string) bool { return strings.EqualFold(profileID, id) },
		func(_, name string) bool { return name != "" && strings.EqualFold(name, id) },
	} {
		for _, brokenID := range slices.Sorted(maps.Keys(c.broken)) {
			if matches(brokenID, "") {
				return Profile{}, fmt.Errorf("agent %q cannot be used: %s", brokenID, c.broken[brokenID])
			}
		}
		found := slices.DeleteFunc(slices.Clone(c.Profiles), func(p Profile) bool { return !matches(p.ID, p.Name) })
		if len(found) == 1 {
			return found[0], nil
		}
		if len(found) > 1 {
			return Profile{}, fmt.Errorf("agent %q could be any of %s", id, profileIDs(found))
		}
	}
	if len(c.Profiles) == 0 {
		return Profile{}, fmt.Errorf("unknown agent %q: there are none in .github/agents", id)
	}
	return Profile{}, fmt.Errorf("unknown agent %q: the known agents are %s", id, profileIDs(c.Profiles))
}

// ProfileForPerson is Profile for an agent that a person chooses, which must be user-invocable.
func (c *Config) ProfileForPerson(id string) (Profile, error) {
	profile, err := c.Profile(id)
	if err == nil && !profile.UserInvocable {
		return Profile{}, fmt.Errorf(
			"agent %q is only for other agents to call: it has user-invocable: false",
			profile.ID,
		)
	}
	return profile, err
}

func profileIDs(profiles []Profile) string {
	ids := make([]string, len(profiles))
	for i, p := range profiles {
		ids[i] = p.ID
	}
	return strings.Join(ids, ", ")
}
