package evidence

import (
	"io/fs"
	"slices"

	"github.com/handoff/handoff/internal/task"
)

var runsMaven = pattern(`\bmvnw?\b`)

// javaChecks suggests Maven or Gradle. A project that has both would run the same tests twice, and often keeps only one
// of the builds working, so it gets Maven if its CI uses that.
func javaChecks(files fs.FS) []Suggestion {
	commands := map[string]string{
		"mvnw": "./mvnw -B test", "pom.xml": "mvn -B test",
		"gradlew": "./gradlew test", "build.gradle": "gradle test", "build.gradle.kts": "gradle test",
	}
	maven := firstWith(files, "", "mvnw", "pom.xml")
	source := firstWith(files, "", "gradlew", "build.gradle", "build.gradle.kts")
	if maven != "" && (source == "" || ciRunsMaven(files)) {
		source = maven
	}
	if source == "" {
		return nil
	}
	return []Suggestion{{task.Check{Name: "test", Run: commands[source]}, source}}
}

func ciRunsMaven(files fs.FS) bool {
	steps, _ := workflowChecks(files)
	return slices.ContainsFunc(steps, func(step task.Check) bool { return runsMaven.MatchString(step.Run) })
}
