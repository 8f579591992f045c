package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// This file runs `git add -A` on a copy of the agent's index. It departs from git only where git would lose the
// agent's work, or record something that cannot be pushed.

const (
	maxNesting = 16
	emptyBlob  = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"

	// ownDir holds Handoff's files in the agent's repository. A repository that lacks it is not the one Handoff made.
	ownDir = ".git/handoff"
	// indexCopy is the copy of the agent's index.
	indexCopy = ownDir + "/index"
	// alternatesFile is how the agent's repository borrows the mirror's objects.
	alternatesFile = ".git/objects/info/alternates"
)

// stager works on the copy of the agent's index, and remembers what it found there last.
type stager struct {
	sh     shell
	staged map[string]stagedChange
	// embedded lists the repositories that the agent staged as links without declaring them as submodules.
	// stagedSubmodules lists the submodules whose pointer it moved in the index alone.
	embedded, stagedSubmodules []string
	// addedSubmodules lists the submodules that the agent has added in this workspace.
	addedSubmodules []string
	omitted         omissions
}

// omissions are the paths that the last snapshot left out, although git shows them.
type omissions struct{ tooLarge, unreadable, worktrees []string }

// survey is a first look at the agent's repository.
type survey struct {
	// fingerprint changes whenever git's own files do.
	fingerprint string
	// changes is what listChanges returned.
	changes map[string]int64
}

// readFingerprint fails if the repository is broken.
func (c *Clone) readFingerprint(ctx context.Context) (string, error) {
	watched := []string{
		".git/", alternatesFile, "/etc/gitconfig", c.sh.home + "/.gitconfig", c.sh.home + "/.config/git",
		c.globalIgnorePath(c.state),
	}
	listing, err := c.sh.builtin(ctx, sandbox.ListFiles, watched, ".git/objects", ".git/lfs", ownDir)
	if err != nil {
		return "", err
	}
	files := fileSizes(listing)
	_, hasConfig := files[".git/config"]
	_, hasAlternates := files[alternatesFile]
	if !hasConfig || !hasAlternates {
		return "", fmt.Errorf("%w: the repository has lost its configuration or its objects", errGitFailed)
	}
	return string(listing), nil
}

// takeSurvey also makes the copy of the index. It fails if the repository is broken.
func (c *Clone) takeSurvey(ctx context.Context) (survey, error) {
	fingerprint, err := c.readFingerprint(ctx)
	if err != nil {
		return survey{}, err
	}
	if _, err := c.sh.builtin(ctx, sandbox.CopyIndex, nil, ".git/index", indexCopy); err != nil {
		return survey{}, err
	}
	changes, err := c.stager.listChanges(ctx)
	return survey{fingerprint: fingerprint, changes: changes}, err
}

// listChanges returns the size of each file that is new or modified. A nested repository's path ends in a slash.
func (s *stager) listChanges(ctx context.Context) (map[string]int64, error) {
	listing, err := s.sh.onIndexCopy().
		run(ctx, nil, "git", "ls-files", "-z", "--modified", "--others", "--exclude-standard")
	if err != nil || len(listing) == 0 {
		return nil, err
	}
	listing, err = s.sh.builtin(ctx, sandbox.ListSizes, names(listing))
	sizes := map[string]int64{}
	for _, entry := range names(listing) {
		size, name, _ := strings.Cut(entry, " ")
		sizes[name], _ = strconv.ParseInt(size, 10, 64)
	}
	return sizes, err
}

// stageAll returns the tree that the agent's next commit would have.
func (c *Clone) stageAll(ctx context.Context) (string, error) {
	found, err := c.surveyOrRepair(ctx)
	if err != nil {
		return "", err
	}
	if found.fingerprint != c.fingerprint {
		c.fingerprint = found.fingerprint
		c.stateIsRead = false
		if err := c.stager.readStaged(ctx, c.parent); err != nil {
			return "", err
		}
	}
	return c.stager.stage(ctx, found.changes, c.submodules, c.layout)
}

// stage takes the output of listChanges, stages what it should of those, and returns the tree.
func (s *stager) stage(
	ctx context.Context, changes map[string]int64, submodules []Submodule, layout Layout,
) (string, error) {
	s.omitted = omissions{}
	if err := s.refuseSubmoduleEdits(ctx, submodules, layout); err != nil {
		return "", err
	}
	changes, err := s.unstageOversized(ctx, changes)
	if err != nil {
		return "", err
	}
	changes, err = s.enterNested(ctx, changes, layout.Empty)
	if err != nil {
		return "", err
	}
	if err := s.findTooLarge(ctx, changes); err != nil {
		return "", err
	}
	untouched, err := s.findUntouched(ctx, changes, layout.Unconverted)
	if err != nil {
		return "", err
	}
	return s.add(ctx, slices.Concat(s.omitted.tooLarge, s.omitted.worktrees, untouched, s.stagedSubmodules))
}

// add stages everything but the excluded paths, and returns the tree.
func (s *stager) add(ctx context.Context, excluded []string) (string, error) {
	pathspecs := []string{"."}
	for _, name := range excluded {
		pathspecs = append(pathspecs, ":(exclude,literal)"+name)
	}
	var written []byte
	_, err := s.sh.onIndexCopy().
		run(ctx, listOf(pathspecs), "git", "add", "--all", "--pathspec-from-file=-", "--pathspec-file-nul")
	if err == nil {
		written, err = s.sh.onIndexCopy().run(ctx, nil, "git", "write-tree")
	}
	if errors.Is(err, errGitFailed) && !fault.DiskFull(err) {
		written, err = s.addEach(ctx, excluded)
	}
	if err == nil && !git.IsObjectID(line(written)) {
		err = errors.New("the sandbox did not answer with a tree")
	}
	return line(written), err
}

// addEach is for when git add gives up, because one file is unreadable or vanishes while git looks at it.
func (s *stager) addEach(ctx context.Context, excluded []string) ([]byte, error) {
	listing, err := s.sh.onIndexCopy().
		script(ctx, `git ls-files -z --deleted; git ls-files -z -m -o --exclude-standard`)
	if err != nil {
		return nil, err
	}
	const script = `xargs -0r -n 100 sh -c '
			add() { git update-index --add --remove --replace -- "$@" 2>/dev/null; }
			add "$@" || for f; do
				add "$f" || if [ -e "$f" ] && [ ! -d "$f" ]; then
					add "$f" || printf "%s\0" "$f"
				else
					git update-index --force-remove -- "$f"
				fi
			done' sh
		next
		git write-tree`
	parts, err := s.sh.onIndexCopy().sections(ctx, 2, listOf(without(names(listing), excluded)), script)
	if err != nil {
		return nil, err
	}
	s.omitted.unreadable = slices.Compact(names(parts[0]))
	return parts[1], nil
}

// enterNested makes git record the files of nested repositories, since a link to a commit that exists only in the
// sandbox would lose them. It returns the sizes of all changed files.
func (s *stager) enterNested(
	ctx context.Context, changes map[string]int64, emptySubmodules []string,
) (map[string]int64, error) {
	filled, err := s.filledSubmodules(ctx, emptySubmodules)
	if err != nil {
		return nil, err
	}
	nested := slices.Concat(filled, s.embedded)
	// Git descends into a directory that has a file in the index. It then drops the placeholder, which does not exist.
	const script = `while IFS= read -rd '' dir; do
			if grep -qs '^gitdir: .*/worktrees/' "./$dir/.git"; then
				printf '%s\0' "$dir"
				git update-index --force-remove -- "$dir"
			else
				git update-index --add --replace --cacheinfo "100644,` + emptyBlob + `,$dir/.handoff-placeholder"
			fi
		done; :`
	for range maxNesting {
		for name := range changes {
			if dir, isRepository := strings.CutSuffix(name, "/"); isRepository {
				nested = append(nested, dir)
			}
		}
		nested = without(nested, s.omitted.worktrees)
		if len(nested) == 0 {
			return changes, nil
		}
		worktrees, err := s.sh.onIndexCopy().pipe(ctx, listOf(nested), script)
		if err != nil {
			return nil, err
		}
		s.omitted.worktrees = append(s.omitted.worktrees, names(worktrees)...)
		changes, err = s.listChanges(ctx)
		if err != nil {
			return nil, err
		}
		nested = nil
	}
	return nil, fmt.Errorf("repositories are nested more than %d deep", maxNesting)
}

// findTooLarge notes the files that GitHub would refuse. A file in Git LFS is pushed as a small pointer.
func (s *stager) findTooLarge(ctx context.Context, changes map[string]int64) error {
	for name, size := range changes {
		if size <= MaxSnapshotBytes {
			continue
		}
		filter, err := s.sh.script(ctx, `git check-attr filter -- "$1"; :`, name)
		if err != nil {
			return err
		}
		if !strings.HasSuffix(line(filter), ": filter: lfs") {
			s.omitted.tooLarge = append(s.omitted.tooLarge, name)
		}
	}
	return nil
}

// findUntouched returns the files that look modified only because they were committed before .gitattributes covered
// them. They keep their bytes until the agent edits or stages them.
func (s *stager) findUntouched(
	ctx context.Context, changes map[string]int64, unconverted []string,
) (untouched []string, _ error) {
	suspects := slices.DeleteFunc(slices.Clone(unconverted), func(name string) bool {
		return changes[name] == 0
	})
	if len(suspects) == 0 {
		return nil, nil
	}
	const script = `cat >.git/handoff/suspects
		xargs -0 git --literal-pathspecs ls-files -z --stage -- <.git/handoff/suspects
		next
		xargs -0 git hash-object --no-filters -- <.git/handoff/suspects; :`
	parts, err := s.sh.sections(ctx, 2, listOf(suspects), script)
	if err != nil {
		return nil, err
	}
	staged := map[string]string{}
	for _, entry := range names(parts[0]) {
		details, name, _ := strings.Cut(entry, "\t")
		staged[name] = details
	}
	for i, blob := range strings.Fields(string(parts[1])) {
		if i < len(suspects) && strings.HasSuffix(staged[suspects[i]], blob+" 0") {
			untouched = append(untouched, suspects[i])
		}
	}
	return untouched, nil
}

// inspectCheckout finds a new checkout's submodules, and the files that git wrongly reports as modified.
func (c *Clone) inspectCheckout(ctx context.Context) error {
	const script = `test ! -f .gitmodules || git ls-files -z --stage | sed -zn 's/^160000 [^\t]*\t//p'
		next
		test -z "$(git ls-files -- '*.gitattributes')" || git ls-files -z --modified`
	parts, err := c.sh.sections(ctx, 2, nil, script)
	if err != nil {
		return err
	}
	c.layout.Empty = names(parts[0])
	c.layout.Unconverted = slices.Concat(c.layout.Unconverted, without(names(parts[1]), c.layout.Unconverted))
	return nil
}
