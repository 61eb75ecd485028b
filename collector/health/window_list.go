package health

import (
	"iter"
	"time"

	"lagwatch/collector/logs"
)

// windowList holds a group's windows on one topic, sorted by partition. Reports share
// its bookmarks, so a list is replaced and never changed, but for the dates that a search refines.
type windowList struct {
	bookmarks []bookmark
	backlogs  []*Backlog // It is nil while every partition keeps up.
}

func newWindowList(windows []Window) windowList {
	list := windowList{bookmarks: make([]bookmark, len(windows))}
	for i := range windows {
		list.bookmarks[i] = windows[i].bookmark
		if windows[i].Backlog == nil {
			continue
		}
		if list.backlogs == nil {
			list.backlogs = make([]*Backlog, len(windows))
		}
		list.backlogs[i] = windows[i].Backlog
	}
	return list
}

// backlog returns that of the window at an index, or nil.
func (l *windowList) backlog(i int) *Backlog {
	if l.backlogs == nil {
		return nil
	}
	return l.backlogs[i]
}

func (l *windowList) all() iter.Seq[Window] {
	return func(yield func(Window) bool) {
		for i := range l.bookmarks {
			if !yield(Window{l.bookmarks[i], l.backlog(i)}) {
				return
			}
		}
	}
}

// holds reports whether the list already has exactly these windows.
func (l *windowList) holds(windows []Window) bool {
	if len(windows) != len(l.bookmarks) {
		return false
	}
	for i := range windows {
		if windows[i].bookmark != l.bookmarks[i] || windows[i].Backlog != l.backlog(i) {
			return false
		}
	}
	return true
}

// movingPolls is for how many polls a commit that has moved is expected to move again.
const movingPolls = 8

// unreadRecords is a logs.Reader.
type unreadRecords struct {
	bookmarks   []bookmark
	movingSince time.Duration
}

func (u *unreadRecords) Partitions() int { return len(u.bookmarks) }

func (u *unreadRecords) Unread(i int) logs.Unread {
	w := &u.bookmarks[i]
	return logs.Unread{Partition: w.Partition, Offset: w.Place(), Date: &w.Oldest, Moving: w.MovedAt > u.movingSince}
}
