package store

import (
	"context"
	"fmt"
)

// Migration returns the changes that bring a file from one format to the next.
type Migration func(old View) ([]Change, error)

// View shows a migration the file, as the migrations before it have left it.
type View struct{ store *Store }

// Row is one row of a View.
type Row struct {
	Key string

	table   Table
	stored  []byte
	decoder *decoder
	store   *Store // It is told if the row does not decode. It is nil during a recovery.
}

// Raw returns the bytes of a row that was put as Raw.
func (r Row) Raw() []byte { return r.stored }

// Decode reads a row's JSON into a value, which may be a *json.RawMessage, and reports whether it could.
// A migration passes over a row that does not decode, and the store's Damage says so.
func (r Row) Decode(into any) bool {
	err := r.decoder.decode(r.table, r.stored, into)
	if err != nil && r.store != nil {
		r.store.noteUnreadable(r.table.row(r.Key), err)
	}
	return err == nil
}

// Each visits the rows of a table from the last key to the first. Visit may call the View, but must not keep what Raw returns.
func (v View) Each(table Table, visit func(Row)) error {
	var d decoder
	return v.store.Scan(context.Background(), table, "", func(key, stored []byte) bool {
		visit(Row{Key: string(key), table: table, stored: stored, decoder: &d, store: v.store})
		return true
	})
}

// Get returns one row.
func (v View) Get(table Table, key string) (row Row, found bool, err error) {
	stored, found, err := v.store.get(table.row(key))
	return Row{Key: key, table: table, stored: stored, decoder: &decoder{}, store: v.store}, found, err
}

// convert stages the changes that bring the file up to date. Reads see them at once, so the
// store works even with no room for them. They reach the file in one transaction, once it has been copied.
func (s *Store) convert(from int, migrations []Migration) error {
	for _, migration := range migrations[from-1:] {
		changes, err := migration(View{s})
		if err != nil {
			return fmt.Errorf("cannot bring the state file %s up to format %d, and it was left in format %d: %w", s.path, s.format, from, err)
		}
		s.WriteLater(changes...)
	}
	s.tieTogether(s.staged.all())
	s.preparations = append(s.preparations, func() error {
		if err := keepCopy(s.path, from); err != nil {
			return fmt.Errorf("it is converted to format %d only once a copy of it is kept: %w", s.format, err)
		}
		s.log.Info().Str("file", s.path).Str("copy", copyPath(s.path, from)).Int("from", from).Int("to", s.format).
			Msg("the state file is being converted to a newer format, and a copy is kept for going back")
		return nil
	})
	return nil
}
