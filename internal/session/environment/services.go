package environment

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace/images"
	"github.com/handoff/handoff/internal/workspace/sandbox"
	"github.com/handoff/handoff/internal/workspace/services"
	"github.com/handoff/handoff/internal/workspace/setup"
)

var jobToken = lazyregexp.New(`(?i)github[._]token`)

// serviceSet is a plan's services, and the hold on their images.
type serviceSet struct {
	isChosen bool
	list     []services.Service
	images   []*images.Held
	// obstacle says why this worker runs none of them, or is empty.
	obstacle string
}

func (set serviceSet) imageIDs() (ids []string) {
	for _, image := range set.images {
		ids = append(ids, image.ID)
	}
	return ids
}

// references names the images of the services that can start.
func (set serviceSet) references() (references []string) {
	for _, service := range set.list {
		if service.Problem == nil {
			references = append(references, service.Image)
		}
	}
	return references
}

func (set serviceSet) share() {
	for _, image := range set.images {
		image.Share()
	}
}

func (set serviceSet) release() {
	for _, image := range set.images {
		image.Release()
	}
}

// chooseServices finds the default branch's services. The task keeps their images until Close, even if a tag moves.
func (s *Source) chooseServices(ctx context.Context) (err error) {
	if !s.services.isChosen {
		s.services, err = s.findServices(ctx, s.Plan, asDefaultBranch)
	}
	return err
}

// findServices resolves a plan's services, and pulls their images.
func (s *Source) findServices(ctx context.Context, plan *repoconfig.Setup, given trust) (serviceSet, error) {
	set := serviceSet{isChosen: true}
	if plan == nil || len(plan.Services) == 0 {
		return set, nil
	}
	if err := s.checkContainers(); err != nil {
		set.obstacle = "The services in " + plan.File + " are not running, " +
			"because this worker cannot run containers: " + fault.Explain(err)
		s.warn(set.obstacle)
		return set, nil
	}
	cfg := setup.Config{Repo: s.Branch.Repo.Name, Ref: s.Default.Ref, SHA: s.Default.SHA}
	cfg.Variables, cfg.Secrets = s.valuesFor(given != asStranger)
	for _, written := range plan.Services {
		container, err := written.Resolve(setup.Expander(plan, cfg))
		if err == nil && container.Image == "" {
			continue // As on GitHub, an expression can switch a service off.
		}
		service := services.Service{Container: container, Problem: err}
		if err == nil {
			image, err := s.pullService(ctx, plan, cfg, written, container.Image, given)
			switch {
			case err == nil:
				set.images = append(set.images, image)
				service.Files = image.Image
				service.Config = image.Config
			case fault.Of(err).Kind == fault.Deterministic:
				service.Problem = err
			default:
				set.release()
				return serviceSet{}, fmt.Errorf("getting the service %s: %w", written.Name, err)
			}
		}
		set.list = append(set.list, service)
	}
	return set, nil
}

func (s *Source) checkContainers() error {
	if s.Workspaces.Launcher.Mode == sandbox.None {
		return fault.Permanent("Remove that setting.", "it has HANDOFF_SANDBOX=none")
	}
	return s.Workspaces.Launcher.ContainersReady()
}

// pullService gives the steps' token to the credentials alone. In a service's environment the agent could read it.
func (s *Source) pullService(
	ctx context.Context, plan *repoconfig.Setup, cfg setup.Config, written repoconfig.Service, image string,
	given trust,
) (_ *images.Held, err error) {
	if given == asDefaultBranch && jobToken.MatchString(written.Password) {
		cfg.Token, err = s.Branch.SetupToken(ctx)
		if err != nil {
			return nil, err
		}
	}
	expand := setup.Expander(plan, cfg)
	username, badUsername := expand(written.Username)
	password, badPassword := expand(written.Password)
	if err := errors.Join(badUsername, badPassword); err != nil {
		return nil, fault.Permanent("Correct its credentials.", "%w", err)
	}
	return s.HoldImage(ctx, image, username, password, s.Log)
}

// startServices starts a workspace's services with no data, and logs that as the first of the setup steps.
func startServices(ctx context.Context, group *services.Group, cfg setup.Config) ([]services.Failure, error) {
	if group.LAN() == nil {
		return nil, nil
	}
	step := setup.Step{Name: "Start the services", Outcome: setup.Success, Output: strings.Join(group.Describe(), "\n")}
	cfg.Started(step.Name)
	started := time.Now()
	if err := errors.Join(group.StartEmpty(), group.Wait(ctx)); err != nil {
		return nil, fmt.Errorf("starting the services: %w", err)
	}
	failures := group.News()
	if len(failures) > 0 {
		step.Outcome = setup.Failure
		step.Output = describeFailures(failures)
	}
	step.Output = cfg.Mask(step.Output)
	step.Took = time.Since(started)
	cfg.Finished(step)
	return failures, nil
}

// saveServices stops the services and keeps their data. A service's failure replaces a step's in the outcome, since it
// is the likely cause of that too.
func saveServices(
	ctx context.Context, group *services.Group, cfg setup.Config, secrets []string, atStart []services.Failure,
	outcome *Outcome,
) error {
	duringSteps := group.News()
	atEnd, err := group.Save(ctx, secrets)
	if failures := slices.Concat(atStart, duringSteps, atEnd); len(failures) > 0 {
		outcome.Failure = untrusted.Line(cfg.Mask(failures[0].Message), 1000)
		outcome.Output = cfg.Mask(describeFailures(failures))
	}
	return err
}

func describeFailures(failures []services.Failure) string {
	var texts []string
	for _, failure := range failures {
		texts = append(texts, untrusted.Visible(untrusted.WithoutANSI(failure.String())))
	}
	return strings.Join(texts, "\n\n")
}

// NewsOf returns a text to add to a command's output, about the services that have failed since the last call. It logs
// the same on the task. It is safe for concurrent use.
func (s *Source) NewsOf(group *services.Group) string {
	failures := group.News()
	if len(failures) == 0 {
		return ""
	}
	news := s.Mask(describeFailures(failures))
	s.warn(news)
	return "\n\n" + news
}

// DescribeServices returns the sentences that tell the model about a workspace's services, if it should have any.
func (s *Source) DescribeServices(group *services.Group) string {
	switch {
	case s.services.obstacle != "":
		return s.services.obstacle + " "
	case group.LAN() == nil:
		return ""
	}
	return fmt.Sprintf("These services run in containers of their own, configured as in %s: %s. "+
		"Their data is this task's alone, and starts as the setup steps left it. "+
		"Each check starts from what the setup steps produce too, and sees none of your changes to the data. ",
		s.Plan.File, strings.Join(group.Describe(), "; "))
}

// DataNotice returns the sentence that tells a resumed model what became of the services' data, if it has services.
func (s *Source) DataNotice(wasKept bool) string {
	switch {
	case len(s.services.list) == 0:
		return ""
	case wasKept:
		return " The services were restarted, and kept the data that they had on disk."
	}
	return " The services' data is again as the setup steps leave it: your changes to it are gone."
}
