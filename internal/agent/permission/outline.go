package permission

import (
	"cmp"
	"slices"
)

// Outline summarises what a shell command would do, for an SDK client that makes its own permission decisions.
type Outline struct {
	// Commands is never empty. A part that cannot be analysed is listed with the whole command as its name.
	Commands    []Command
	Paths, URLs []string
	// Redirects means that the command surely writes a file.
	Redirects bool
}

// Command is one program that a shell command runs. The name of git or gh includes the subcommand.
type Command struct {
	Name     string
	ReadOnly bool
}

// OutlineOf reads a command as a policy would, looking into wrappers such as sh -c.
func OutlineOf(command, root string) Outline {
	var o Outline
	needs, accesses := (&Policy{Root: root, AllowAllPaths: true}).scanCommand(command)
	for _, n := range needs {
		switch {
		case n.kind == URL:
			o.URLs = append(o.URLs, n.subject)
		case n.subject != "" || !n.preapproved:
			o.Commands = append(o.Commands, Command{Name: cmp.Or(n.subject, command), ReadOnly: n.preapproved})
		}
	}
	for _, a := range accesses {
		if !a.maybeText && !slices.Contains(o.Paths, a.name) {
			o.Paths = append(o.Paths, a.name)
		}
		o.Redirects = o.Redirects || a.kind == Write && a.certain
	}
	if len(o.Commands) == 0 {
		o.Commands = []Command{{Name: command}}
	}
	o.URLs = slices.Compact(o.URLs)
	return o
}

func commandName(args []word) string {
	name := args[0].String()
	if (name == "git" || name == "gh") && len(args) > 1 && args[1].exact() && !args[1].isFlag() {
		return name + " " + args[1].text
	}
	return name
}
