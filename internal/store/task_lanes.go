package store

import (
	"cmp"
	"context"
	"slices"

	"gorm.io/gorm"

	"github.com/handoff/handoff/internal/task"
)

// maxCounted is how far a lane is counted, from the first task on show.
const maxCounted = 1000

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
	queue := Queue{Lanes: map[task.Lane]LanePage{}}
	db := s.read(ctx)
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
		f.Limit = 0
		f.Offset = 0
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

// lanePage goes through the lane once: the count starts where the page ends.
func (f TaskFilter) lanePage(db *gorm.DB) (page LanePage, err error) {
	rows := func() *gorm.DB { return indexedBy(f.conditions(db), "tasks_in_queue") }
	var shown []match
	if f.Limit > 0 {
		if err := rows().Select(matchColumns).
			Order("place, serial").
			Offset(f.Offset).
			Limit(f.Limit).
			Find(&shown).
			Error; err != nil {
			return page, err
		}
	}
	if len(shown) == 0 && f.Offset > 0 {
		var total int64
		if err := rows().Count(&total).Error; err != nil {
			return page, err
		}
		f.Offset = f.offsetAmong(min(int(total), f.Offset))
		return f.lanePage(db)
	}
	var later int
	if rest := rows(); len(shown) == f.Limit {
		if f.Limit > 0 {
			rest = rest.Where("(place, serial) > (?, ?)", shown[f.Limit-1].Place, shown[f.Limit-1].Serial)
		}
		if err := db.Raw("SELECT COUNT(*) FROM (?) AS rest", rest.Select("1").Limit(maxCounted+1-f.Limit)).
			Scan(&later).
			Error; err != nil {
			return page, err
		}
	}
	counted := len(shown) + later
	page = LanePage{Offset: f.Offset, Total: f.Offset + min(counted, maxCounted), More: counted > maxCounted}
	page.Tasks, err = tasksOf(db, shown)
	return page, err
}

const matchColumns = "serial, place, lane"

type match struct {
	Serial, Place int64
	Lane          task.Lane
}

// search asks the index once and sorts the matches into lanes, since each asking may go through every task.
func (q *Queue) search(db *gorm.DB, f TaskFilter) error {
	var all []match
	everywhere := f
	everywhere.Lane = ""
	if err := everywhere.matches(db).Select(matchColumns).Find(&all).Error; err != nil {
		return err
	}
	cut := len(all) == MaxMatches
	q.Cut = cut
	for _, lane := range task.Lanes {
		found := slices.DeleteFunc(slices.Clone(all), func(m match) bool { return m.Lane != lane })
		more := cut
		if cut && lane == f.Lane && len(found) < MaxMatches { // Other lanes have crowded out its older matches.
			if err := f.matches(db).Select(matchColumns).Find(&found).Error; err != nil {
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
	slices.SortFunc(found,
		func(a, b match) int { return cmp.Or(cmp.Compare(a.Place, b.Place), cmp.Compare(a.Serial, b.Serial)) })
	page = LanePage{Total: len(found), Offset: f.offsetAmong(len(found))}
	page.Tasks, err = tasksOf(db, found[page.Offset:min(len(found), page.Offset+f.Limit)])
	return page, err
}

// tasksOf leaves out a task that has meanwhile moved, which would show in the wrong lane or in two.
func tasksOf(db *gorm.DB, found []match) ([]task.Task, error) {
	if len(found) == 0 {
		return nil, nil
	}
	serials := make([]int64, len(found))
	for i, m := range found {
		serials[i] = m.Serial
	}
	tasks, err := documents(db.Model(&taskRow{}).Where("serial IN ?", serials).Order("place, serial"))
	return slices.DeleteFunc(tasks, func(t task.Task) bool { return t.Phase.Lane() != found[0].Lane }), err
}
