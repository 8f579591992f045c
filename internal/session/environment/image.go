package environment

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/firewall"
	"github.com/handoff/handoff/internal/workspace/images"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// progressInterval is the least time between two notes on one download.
const progressInterval = 5 * time.Second

// base is what a task's workspaces run on. The zero base is the worker's own toolchains.
type base struct {
	isChosen bool
	image    *images.Held
	// reference names the image, unless that is a copy of a root filesystem.
	reference string
	// readOnly is set if bubblewrap shows the image or the root filesystem, because no container can.
	readOnly *sandbox.Image
}

// id changes whenever the image does.
func (b base) id() string {
	if b.image == nil {
		return ""
	}
	return b.image.ID
}

func (b base) applyTo(c *workspace.Checkout) {
	c.Root = b.readOnly
	if b.image != nil && b.readOnly == nil {
		c.Image = &b.image.Image
	}
}

// InImage reports whether the open workspaces have an image's programs in place of the worker's.
func (s *Source) InImage() bool { return s.base.image != nil || s.base.readOnly != nil }

// getImage is Store.Get or Store.Pull.
type getImage func(context.Context, images.Request) (*images.Held, error)

// chooseBase finds the task's image. The task keeps it until Close, even if its tag moves.
func (s *Source) chooseBase(ctx context.Context, get getImage) error {
	if s.base.isChosen {
		return nil
	}
	choice, err := s.Settings.ImageOf(ctx, s.Branch.Repo)
	if err != nil {
		return err
	}
	root := s.Branch.Repo.RootFilesystem
	switch wanted := cmp.Or(root, choice.Reference); {
	case wanted == "":
	case s.Workspaces.Launcher.Mode == sandbox.None:
		s.warn("This worker has HANDOFF_SANDBOX=none, so the task runs on its programs and not in " + wanted + ".")
	case root != "":
		s.base, err = s.baseOnDirectory(ctx, root)
	default:
		s.base, err = s.baseOnImage(ctx, get, choice)
	}
	s.base.isChosen = err == nil
	return err
}

func (s *Source) baseOnImage(ctx context.Context, get getImage, choice settings.ImageChoice) (b base, err error) {
	obstacle := s.Workspaces.Launcher.ContainersReady()
	request := images.Request{Reference: choice.Reference, Logins: choice.Logins, ReadOnly: obstacle != nil}
	if !choice.ByAdmin {
		request.Transport = s.ImageTransport
	}
	b.reference = choice.Reference
	b.image, err = s.holdImage(ctx, get, request, s.Log)
	if err == nil && obstacle != nil {
		b.readOnly = &b.image.Image
		s.warnOfReadOnly(choice.Reference, obstacle)
	}
	return b, err
}

func (s *Source) baseOnDirectory(ctx context.Context, root string) (b base, _ error) {
	launcher := s.Workspaces.Launcher
	if err := launcher.CheckRoot(root); err != nil {
		return b, err
	}
	obstacle := launcher.ContainersReady()
	if obstacle == nil {
		b.image, obstacle = s.Manager.Images.Import(ctx, root,
			func() { s.Log(note("Copying the root filesystem %s, so that tasks can change it.", root)) })
	}
	if obstacle != nil && ctx.Err() != nil {
		return b, context.Cause(ctx)
	}
	if obstacle != nil {
		b.readOnly = &sandbox.Image{Root: root}
		s.warnOfReadOnly(root, obstacle)
	}
	return b, nil
}

func (s *Source) warnOfReadOnly(image string, obstacle error) {
	s.warn("On this worker, " + image + " is read-only and has no sudo: " + fault.Explain(obstacle))
}

// HoldImage returns an image that the repository's files name, such as a service's. The caller must release it. If
// password is not empty, it is used for the image's registry in place of any stored login.
func (s *Source) HoldImage(
	ctx context.Context, reference, username, password string, log func(event.Payload),
) (*images.Held, error) {
	choice, err := s.Settings.ImageOf(ctx, s.Branch.Repo)
	if err != nil {
		return nil, err
	}
	request := images.Request{Reference: reference, Logins: choice.Logins, Transport: s.ImageTransport}
	if registry, err := images.RegistryOf(reference); err == nil && password != "" {
		login := images.Login{Registry: registry, Username: username, Password: password}
		request.Logins = slices.Insert(slices.Clone(choice.Logins), 0, login)
	}
	return s.holdImage(ctx, s.Manager.Images.Get, request, log)
}

func (s *Source) holdImage(
	ctx context.Context, get getImage, request images.Request, log func(event.Payload),
) (*images.Held, error) {
	logged := request
	logged.Progress = progressNotes(request.Reference, log)
	held, err := get(ctx, logged)
	if _, isBlocked := errors.AsType[*firewall.BlockedError](err); isBlocked {
		return nil, fault.Permanent("An admin of Handoff can choose the image, or add its registry to the allowlist.",
			"%w", err)
	}
	if err == nil {
		manager := s.Manager
		manager.inBackground("looking for a newer image",
			func(ctx context.Context) error { return manager.Images.Recheck(ctx, request) })
	}
	return held, err
}

// ProbeImage asks a registry whether it serves an image again. As in a task, only the image that an admin chose may be
// asked for without the restricted transport.
func (m *Manager) ProbeImage(
	ctx context.Context, choice settings.ImageChoice, reference string, restricted http.RoundTripper,
) error {
	request := images.Request{Reference: reference, Logins: choice.Logins}
	if !choice.ByAdmin || reference != choice.Reference {
		request.Transport = restricted
	}
	err := m.Images.Probe(ctx, request)
	if _, isBlocked := errors.AsType[*firewall.BlockedError](err); isBlocked {
		return fault.Permanent("", "%w", err)
	}
	return err
}

// progressNotes tells the task's page when a download starts and ends, and now and then how far it is.
func progressNotes(reference string, log func(event.Payload)) func(images.Progress) {
	const steps = 10
	var last images.Progress
	var lastAt time.Time
	return func(p images.Progress) {
		switch {
		case p.Waiting:
			log(note("Another task is downloading the image %s. This one will share it.", reference))
		case p.Done == 0:
			log(note("Downloading the image %s (%s).", reference, images.Size(p.Total)))
		case p.Done == p.Total:
			log(note("Downloaded the image %s.", reference))
		case time.Since(lastAt) >= progressInterval && p.Done-last.Done >= p.Total/steps:
			log(note("Downloaded %s of %s.", images.Size(p.Done), images.Size(p.Total)))
		default:
			return
		}
		last = p
		lastAt = time.Now()
	}
}

func (s *Source) warn(message string) {
	s.Log(event.SessionWarning{WarningType: "setup", Message: message})
}
