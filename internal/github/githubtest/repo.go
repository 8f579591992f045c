package githubtest

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Permission is a user's access to a repository.
type Permission int

// The permissions, weakest first.
const (
	None Permission = iota
	Read
	Write
	Admin
)

func (p Permission) String() string { return [...]string{"none", "read", "write", "admin"}[p] }

// RepoConfig describes a new repository. With neither Files nor FromGit, it is empty.
type RepoConfig struct {
	// Name is owner/name.
	Name string
	// DefaultBranch defaults to the current branch of FromGit, or else to main.
	DefaultBranch string
	// FromGit is a local repository whose branches and tags are copied.
	FromGit string
	// Files, by path, make one commit on the default branch. A file that starts with #! is executable.
	Files map[string]string
	// Access gives permissions by login, and creates the accounts.
	Access map[string]Permission
	// Public lets every account read the repository.
	Public bool
	// NoGit leaves out the git repository, so that thousands can be added quickly.
	NoGit bool
	// CI, if set, runs on every later push.
	CI *CI
	// RunsWorkflowFiles makes a push start the commit's own workflows, unless CI is set. See workflowFile.
	RunsWorkflowFiles bool
	// Topics are the words that the repository is tagged with.
	Topics []string

	IssuesDisabled, NoDrafts, NoMergeCommits, Archived, DeletesMergedBranches bool
}

// Repo is a repository on the stand-in.
type Repo struct {
	// Name is owner/name, URL its page, and Dir its bare git directory. Rename changes the first two.
	Name, URL, Dir string

	server  *Server
	bare    bareRepo
	config  RepoConfig
	id      int64
	owner   User
	created time.Time

	access        map[string]Permission
	tips          map[string]string // The commit of each branch.
	pushed        []string
	failingPushes int
	largeFiles    sync.Map // The content of each Git LFS file, by its SHA-256.
	issues        []*issue
	labels        []label
	runs          checkRuns
	workflowRuns  []*WorkflowRun
	logsWithheld  bool
	statuses      []commitStatus
	workflows     []workflow
	codeAlerts    []CodeAlert
	secretAlerts  []SecretAlert
	rulesets      []Ruleset
	protections   map[string]Protection
	reruns        []int64
	teams         []string
	copilot       *Copilot
	workflowToken Permission
}

// AddRepo creates a repository.
func (s *Server) AddRepo(cfg RepoConfig) (*Repo, error) {
	s.mu.Lock()
	defer s.unlock()
	owner, name, _ := strings.Cut(cfg.Name, "/")
	if owner == "" || name == "" || s.repos[strings.ToLower(cfg.Name)] != nil {
		return nil, fmt.Errorf("the repository name %q is taken, or is not owner/name", cfg.Name)
	}
	r := &Repo{
		Name: cfg.Name, URL: s.URL + "/" + cfg.Name,
		server: s, config: cfg, id: s.nextID(), owner: s.account(owner), created: s.now(),
		access: map[string]Permission{strings.ToLower(owner): Admin}, protections: map[string]Protection{},
	}
	r.Dir = filepath.Join(s.dir, strconv.FormatInt(r.id, 10)+".git")
	r.bare = bareRepo{server: s, dir: r.Dir}
	if err := r.seed(); err != nil {
		return nil, fmt.Errorf("creating %s: %w", cfg.Name, err)
	}
	for login, permission := range cfg.Access {
		r.grant(login, permission)
	}
	if cfg.CI != nil {
		r.addWorkflow(defaultWorkflow, "active")
	}
	s.repos[strings.ToLower(cfg.Name)] = r
	return r, nil
}

// repo returns the repository that has a name, or else the last one that had it.
func (s *Server) repo(name string) *Repo {
	return cmp.Or(s.repos[strings.ToLower(name)], s.formerNames[strings.ToLower(name)])
}

// seed creates the bare repository, with its first commit.
func (r *Repo) seed() error {
	if r.config.NoGit {
		return nil
	}
	create := []string{"init", "--bare", "--initial-branch=main", r.Dir}
	if r.config.FromGit != "" {
		source, err := filepath.Abs(r.config.FromGit)
		if err != nil {
			return err
		}
		create = []string{"clone", "--bare", "--no-hardlinks", source, r.Dir}
	}
	if _, err := r.server.git(r.server.dir, nil, create...); err != nil {
		return err
	}
	current, err := r.bare.run("symbolic-ref", "--short", "HEAD")
	if err != nil {
		return err
	}
	r.config.DefaultBranch = cmp.Or(r.config.DefaultBranch, current)
	if r.config.DefaultBranch != current {
		if _, err := r.bare.run("symbolic-ref", "HEAD", "refs/heads/"+r.config.DefaultBranch); err != nil {
			return err
		}
	}
	if len(r.config.Files) > 0 {
		if err := r.commit(r.owner, r.config.DefaultBranch, "Initial commit", r.config.Files); err != nil {
			return err
		}
	}
	r.tips, err = r.bare.readTips()
	return err
}

// Grant sets a user's permission, creating the account if need be, and sends the member webhook.
func (r *Repo) Grant(login string, permission Permission) {
	r.server.mu.Lock()
	defer r.server.unlock()
	action := "edited"
	if permission == None {
		action = "removed"
	} else if r.permission(login) == None {
		action = "added"
	}
	r.grant(login, permission)
	r.emit(r.owner, "member", object{"action": action, "member": r.server.userJSON(login)})
}

func (r *Repo) grant(login string, permission Permission) {
	r.server.account(login)
	r.access[strings.ToLower(login)] = permission
}

func (r *Repo) permission(login string) Permission { return r.access[strings.ToLower(login)] }

// GitURL returns the address for git, with the user's token in it.
func (r *Repo) GitURL(as User) string {
	return strings.Replace(r.server.URL+"/"+r.CurrentName(), "://", "://x-access-token:"+as.Token+"@", 1) + ".git"
}

func (r *Repo) apiURL(format string, args ...any) string {
	return r.server.URL + apiPrefix + "/repos/" + r.Name + fmt.Sprintf(format, args...)
}
