package limits

// Ending is the limit at which a service was ended. The zero Ending is none.
type Ending struct {
	// Limit says which, in a form such as "the task passed its disk limit of 100 MiB".
	Limit string
	// OnDisk means that it was a limit on disk space.
	OnDisk bool
}

// service is what is known about one run of a service.
type service struct {
	ending Ending
	// memoryKills is the cgroup's count when the run began.
	memoryKills int64
}

// ForService returns a Share for one run of a service, which must not Leave. If the watcher ends that service, Ending
// tells of it and Breaches does not, so that no innocent command is blamed.
func (s *Share) ForService() *Share {
	if s == nil {
		return nil
	}
	return &Share{group: s.group, service: &service{memoryKills: s.group.cgroup.memoryKills()}}
}

// Ending returns the limit at which the watcher has ended the service of a Share from ForService.
func (s *Share) Ending() Ending {
	if s == nil {
		return Ending{}
	}
	s.group.enforcer.mu.Lock()
	defer s.group.enforcer.mu.Unlock()
	return s.service.ending
}

// WhyKilled is Ending for a service that is known to have been killed. The kernel may have done that, and it does not
// say whom it has killed.
func (s *Share) WhyKilled() Ending {
	ending := s.Ending()
	if s == nil || ending.Limit != "" || s.group.cgroup.memoryKills() == s.service.memoryKills {
		return ending
	}
	s.group.enforcer.mu.Lock()
	defer s.group.enforcer.mu.Unlock()
	return s.group.endingAt(memoryBreach)
}

func (g *group) endingAt(kind breach) Ending {
	return Ending{Limit: "the task " + g.passing(kind), OnDisk: kind == diskBreach || kind == reserveBreach}
}
