package store

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
)

// FileName is the state file's name inside data_dir.
const FileName = "lagwatch.db"

// The other files in the folder have these after that name.
const (
	// partialSuffix marks a file that is still being written. It is never read, so a kill may leave it in any state.
	partialSuffix = ".partial"
	// recoveredSuffix marks a complete file that is about to take the place of a damaged one.
	recoveredSuffix = ".recovered"
	// damagedSuffix marks the last file that was found damaged.
	damagedSuffix = ".damaged"
	// copySuffix and the number of a format mark the file as it was before its last conversion.
	copySuffix = ".format-"
)

// Only the owner may read the files.
const (
	fileMode   = 0o600
	folderMode = 0o700
)

// Files returns the path of the state file in dir, and those of the copies that lie beside it now.
func Files(dir string) []string {
	path := filepath.Join(dir, FileName)
	return append(startingWith(path+"."), path)
}

// startingWith lists the files whose paths start so. It gives none of a folder that cannot be read.
func startingWith(start string) (paths []string) {
	dir, name := filepath.Dir(start), filepath.Base(start)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), name) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

func copyPath(path string, format int) string { return path + copySuffix + strconv.Itoa(format) }

// keepCopy copies a file that nothing is writing to, and then removes the copies of other formats.
func keepCopy(path string, format int) error {
	kept, partial := copyPath(path, format), path+partialSuffix
	// The file itself supersedes an earlier copy in its format, whose room may be needed.
	if err := removeIfThere(kept); err != nil {
		return err
	}
	defer os.Remove(partial)
	if err := copyFile(path, partial); err != nil {
		return err
	}
	if err := rename(partial, kept); err != nil {
		return err
	}
	for _, other := range startingWith(path + copySuffix) {
		// A name that goes on after the number is somebody's own backup.
		if _, err := strconv.Atoi(strings.TrimPrefix(other, path+copySuffix)); err == nil && other != kept {
			_ = os.Remove(other) // One copy too many is no reason to stay in memory.
		}
	}
	return nil
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, fileMode)
	if err != nil {
		return err
	}
	if _, err = io.Copy(target, source); err == nil {
		err = target.Sync()
	}
	return errors.Join(err, target.Close())
}

// rename also syncs the folder, so that a power cut cannot change the order of two renames.
func rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	if runtime.GOOS == "windows" {
		return nil // A folder cannot be synced there.
	}
	folder, err := os.Open(filepath.Dir(to))
	if err != nil {
		return err
	}
	_ = folder.Sync() // Some network file systems refuse this, and the rename has happened either way.
	return folder.Close()
}

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}
