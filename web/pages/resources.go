package pages

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/task"
)

// resourcesForm shows a limit that is not set as an empty field.
func resourcesForm(c *gin.Context, r task.Resources) *form {
	values := url.Values{}
	for name, limit := range map[string]float64{
		"memory_mib": float64(r.MemoryMiB),
		"processes":  float64(r.Processes),
		"cpus":       r.CPUs,
		"disk_mib":   float64(r.DiskMiB),
	} {
		if limit > 0 {
			values.Set(name, strconv.FormatFloat(limit, 'f', -1, 64))
		}
	}
	return newForm(c, "limits", values)
}

func postedResources(c *gin.Context) admin.ResourcesChange {
	cpus, err := strconv.ParseFloat(cmp.Or(strings.TrimSpace(c.PostForm("cpus")), "0"), 64)
	if err != nil {
		cpus = -1 // The verb refuses it as out of range.
	}
	return admin.ResourcesChange{
		MemoryMiB: new(postedNumber[int64](c, "memory_mib")),
		Processes: new(postedNumber[int64](c, "processes")),
		CPUs:      &cpus,
		DiskMiB:   new(postedNumber[int64](c, "disk_mib")),
	}
}
