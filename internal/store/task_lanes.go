package store

import (
	"cmp"
	"context"
	"slices"

	"gorm.io/gorm"

	"github.com/handoff/handoff/internal/task"
)

// MaxCounted is how far past the tasks on show a lane is counted.
const MaxCounted = 1000

// LanePage is some of a lane's tasks, the most urgent first.
type LanePage struct {
	Tasks []task.Task
	// Offset is the number of tasks before these.
	Offset, Total int
	// More means that counting stopped at Total.
	More bool
}

// Queue has every lane's count.
type Queue struct {
	Lanes map[task.Lane]LanePage
	// Cut means that a search has stopped at MaxMatches.
	Cut bool
}

// Queue counts what the filter selects in each lane, and returns Limit tasks of its Lane, or without one, of each.
// An Offset past the lane's end gives the last page.
func (s *Store) Queue(ctx context.Context, f TaskFilter) (Queue, error) {
	queue, db := Queue{Lanes: map[task.Lane]LanePage{}}, s.read(ctx)
	if f.Search != "" {
		return queue, queue.search(db, f)
	}
	for _, lane := range task.Lanes {
		page, err := f.in(lane).lanePage(db)
		if err != nil {
			return queue, err
		}
		queue.Lanes[lane] = page
	}
	return queue, nil
}

// in narrows the filter to a lane, which is only counted if the filter is for another.
func (f TaskFilter) in(lane task.Lane) TaskFilter {
	if f.Lane != "" && f.Lane != lane {
		f.Limit, f.Offset = 0, 0
	}
	f.Lane = lane
	return f
}

func (f TaskFilter) offsetAmong(total int) int {
	if f.Limit == 0 || f.Offset < total {
		return f.Offset
	}
	return max(0, total-1) / f.Limit * f.Limit
}

func (f TaskFilter) lanePage(db *gorm.DB) (page LanePage, err error) {
	rows := func() *gorm.DB {
		if onPostgres(db) {
			return f.conditions(db)
		}
		// SQLite would go by the repository, and read and sort all of its tasks.
		return f.conditions(db).Table("tasks INDEXED BY tasks_in_queue")
	}
	counted := f.Offset + MaxCounted
	if err := db.Raw("SELECT COUNT(*) FROM (?) AS lane", rows().Select("1").Limit(counted+1)).Scan(&page.Total).Error; err != nil {
		return page, err
	}
	page = LanePage{Total: min(page.Total, counted), More: page.Total > counted, Offset: f.offsetAmong(page.Total)}
	if shown := min(f.Limit, page.Total-page.Offset); shown > 0 {
		page.Tasks, err = documents(rows().Order("place, serial").Offset(page.Offset).Limit(shown))
	}
	return page, err
}

type match struct {
	Serial, Place int64
	Lane          task.Lane
}

// search asks the index once and sorts the matches into lanes, since each asking may go through every task.
func (q *Queue) search(db *gorm.DB, f TaskFilter) error {
	var all []match
	everywhere := f
	everywhere.Lane = ""
	if err := everywhere.matches(db).Select("serial, place, lane").Find(&all).Error; err != nil {
		return err
	}
	cut := len(all) == MaxMatches
	q.Cut = cut
	for _, lane := range task.Lanes {
		found, more := slices.DeleteFunc(slices.Clone(all), func(m match) bool { return m.Lane != lane }), cut
		if cut && lane == f.Lane && len(found) < MaxMatches { // Other lanes have crowded out its older matches.
			if err := f.matches(db).Select("serial, place, lane").Find(&found).Error; err != nil {
				return err
			}
			more = len(found) == MaxMatches
			q.Cut = more
		}
		page, err := f.in(lane).pageOf(db, found)
		if err != nil {
			return err
		}
		page.More = more
		q.Lanes[lane] = page
	}
	return nil
}

func (f TaskFilter) pageOf(db *gorm.DB, found []match) (page LanePage, err error) {
	slices.SortFunc(found, func(a, b match) int { return cmp.Or(cmp.Compare(a.Place, b.Place), cmp.Compare(a.Serial, b.Serial)) })
	page = LanePage{Total: len(found), Offset: f.offsetAmong(len(found))}
	var serials []int64
	for _, m := range found[page.Offset:min(len(found), page.Offset+f.Limit)] {
		serials = append(serials, m.Serial)
	}
	if serials != nil {
		page.Tasks, err = documents(db.Model(&taskRow{}).Where("serial IN ?", serials).Order("place, serial"))
	}
	return page, err
}
