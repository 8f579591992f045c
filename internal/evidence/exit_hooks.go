package evidence

import "strings"

const (
	// withinCall matches on through a call's arguments, and never past its closing parenthesis.
	withinCall = `(?:[^)]|\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))*?`
	// withinBlock matches on through the indented lines that follow.
	withinBlock = `[^\n]*?(?:\n+[ \t{][^\n]*?)*?`

	nodeExitHook = `\bprocess\.(?:on|once|addListener|prepend(?:Once)?Listener)\(\s*["'\x60](?:exit|beforeExit)["'\x60]`
	nodeSuccess  = `(?:exitCode *= *0\b|\bexit\( *0 *\))`
	// hardSuccess ends a process with success, in a way that works while it is already ending.
	hardSuccess = `(?:\b_[eE]xit|\bquick_exit)\( *(?:0|EXIT_SUCCESS) *\)`
)

// overridesExitCode matches code that turns a process's failure into success as the process ends. Unlike a plain exit,
// that is suspect in a program too.
var overridesExitCode = pattern(strings.Join([]string{
	// JavaScript
	nodeExitHook + withinCall + nodeSuccess,
	`(?:\bfunction \w+\(\w*\)|=>) *\{?\s*process\.` + nodeSuccess + `[;\s]*\}?[;\s]*` + nodeExitHook,
	`\bprocess\.reallyExit(?:\( *0? *\)| *=[^=])`,
	// Python, C and C++
	`\batexit\.register\(` + withinCall + `\b_exit\b`,
	`\b(?:atexit|on_exit)\(` + withinCall + hardSuccess,
	`(?:@atexit\.register\s+def |__attribute__ *\(\(destructor|\[\[gnu::destructor)` + withinBlock + hardSuccess,
	hardSuccess + `(?:[^\n]*\n){0,5}?[^\n]*\batexit(?:\.register)?\(`,
	// Ruby
	`\b(?:at_exit|Minitest\.after_run|END) *(?:\{[^}]*?|do\b` + withinBlock + `)\bexit!?[ (]*(?:0|true)\b`,
	// Java and Kotlin
	`\bgetRuntime\(\)\s*\.halt\( *0 *\)`,
	// C#
	`\bProcessExit *\+=` + withinBlock + `\bExit(?:Code *= *0\b|\( *0 *\))`,
	// Rust
	`#\[(?:ctor::)?[cd]tor\]\s+` + withinBlock + `\b_?exit\( *0 *\)`,
	// Shell
	`\btrap +["'][^\n]*\bexit 0[; ]*["'][^\n]* (?:EXIT|ERR|0)\b`,
}, "|"))

var (
	mentionsExit = pattern(`(?i)exit|halt|destructor|[cd]tor\]`)
	callsGoExit  = pattern(`Exit\(0\)`)
)
