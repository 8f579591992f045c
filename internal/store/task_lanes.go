package store

import (
	"cmp"
	"context"
	"slices"

	"gorm.io/gorm"

	"github.com/handoff/handoff/internal/task"
)

// maxCounted is the most tasks that are counted in a lane, starting from the page's first task.
const maxCounted = 1000

// LanePage is one page of a lane's tasks, the most urgent first.
type LanePage struct {
	Tasks []task.Task
	// Offset is the number of tasks before these.
	Offset, Total int
	// More means that counting stopped early, so Total is a lower bound.
	More bool
}

// Queue has a page for every lane. Lanes that were not asked for have only a count.
type Queue struct {
	Lanes map[task.Lane]LanePage
	// Cut means that a search stopped at MaxMatches, so there may be more matches.
	Cut bool
}

// Queue counts the tasks that the filter selects in each lane. It returns up to Limit tasks of the filter's Lane, or of
// every lane if none is set. An Offset past the lane's end gives the last page.
func (s *Store) Queue(ctx context.Context, f TaskFilter) (Queue, error) {
	queue := Queue{Lanes: map[task.Lane]LanePage{}}
	db := s.read(ctx)
	if f.Search != "" {
		err := queue.search(db, f)
		return queue, err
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

// in narrows the filter to a lane. If the filter asks for another lane, the result only counts, and fetches no tasks.
func (f TaskFilter) in(lane task.Lane) TaskFilter {
	if f.Lane != "" && f.Lane != lane {
		f.Limit = 0
		f.Offset = 0
	}
	f.Lane = lane
	return f
}

// offsetAmong returns the filter's offset, or that of the last page if the filter's is past the total.
func (f TaskFilter) offsetAmong(total int) int {
	if f.Limit == 0 || f.Offset < total {
		return f.Offset
	}
	return max(0, total-1) / f.Limit * f.Limit
}

// lanePage reads one page of a lane and counts the lane. To pass over the index only once, the count starts where the
// page ends.
func (f TaskFilter) lanePage(db *gorm.DB) (page LanePage, err error) {
	rows := func() *gorm.DB { return indexedBy(f.conditions(db), "tasks_in_queue") }
	var shown []match
	if f.Limit > 0 {
		query := rows().Select(matchColumns).Order("place, serial").Offset(f.Offset).Limit(f.Limit)
		if err := query.Find(&shown).Error; err != nil {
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
	if len(shown) == f.Limit {
		after := rows().Select("1").Limit(maxCounted + 1 - f.Limit)
		if f.Limit > 0 {
			last := shown[f.Limit-1]
			after = after.Where("(place, serial) > (?, ?)", last.SortKey, last.Serial)
		}
		if err := db.Raw("SELECT COUNT(*) FROM (?) AS later", after).Scan(&later).Error; err != nil {
			return page, err
		}
	}
	counted := len(shown) + later
	page = LanePage{Offset: f.Offset, Total: f.Offset + min(counted, maxCounted), More: counted > maxCounted}
	page.Tasks, err = tasksOf(db, shown)
	return page, err
}

const matchColumns = "serial, place, lane"

// match is a task's position in the queue, which can be read from an index without loading the task.
type match struct {
	Serial  int64
	SortKey int64 `gorm:"column:place"`
	Lane    task.Lane
}

// search runs the search once and sorts the matches into lanes, because each search may have to read every task.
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
		if cut && lane == f.Lane && len(found) < MaxMatches {
			// Matches in other lanes used up the limit, so search the wanted lane alone for its older matches.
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
		func(a, b match) int {
			return cmp.Or(cmp.Compare(a.SortKey, b.SortKey), cmp.Compare(a.Serial, b.Serial))
		})
	page = LanePage{Total: len(found), Offset: f.offsetAmong(len(found))}
	page.Tasks, err = tasksOf(db, found[page.Offset:min(len(found), page.Offset+f.Limit)])
	return page, err
}

// tasksOf loads the matched tasks. It leaves out any that has changed lanes since it was matched, which would otherwise
// show in the wrong lane or in two.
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
