package web

import (
	"cmp"
	"slices"

	"lagwatch/alert/wording"
	"lagwatch/collector/health"
	"lagwatch/collector/logs"
	"lagwatch/internal/text"
)

// The picture has at most this many owners, and about this many squares.
const (
	maxOwners  = 48
	maxSquares = 600
)

// ownerPicture shows all of a group's partitions on a topic, by owner.
type ownerPicture struct {
	Owners    []owner
	PerSquare int // over 1 if there are too many partitions for a square each
}

type owner struct {
	Member  *logs.Member // nil if it stands for none, or for several
	Label   string       // in place of a member
	Squares []square

	partitions []*partitionRow
	worst      mark
}

// square shows the worst of the partitions that it stands for.
type square struct {
	*partitionRow
	Others int
}

// newOwnerPicture takes the partitions in order, and puts the owners of the worst first.
func newOwnerPicture(g *health.Group, partitions []*partitionRow) ownerPicture {
	owners := byOwner(g, partitions)
	slices.SortStableFunc(owners, func(a, b owner) int { return cmp.Compare(b.worst, a.worst) })
	if len(owners) > maxOwners {
		rest := owner{Label: text.Plural(len(owners)-maxOwners+1, "other member")}
		for _, o := range owners[maxOwners-1:] {
			rest.partitions = append(rest.partitions, o.partitions...)
		}
		owners = append(owners[:maxOwners-1], rest)
	}
	picture := ownerPicture{owners, max(1, (len(partitions)+maxSquares-1)/maxSquares)}
	for i := range owners {
		for some := range slices.Chunk(owners[i].partitions, picture.PerSquare) {
			owners[i].Squares = append(owners[i].Squares, square{slices.MinFunc(some, atFaultFirst), len(some) - 1})
		}
	}
	return picture
}

func byOwner(g *health.Group, partitions []*partitionRow) (owners []owner) {
	index := map[*logs.Member]int{}
	for _, p := range partitions {
		member, label := p.Owner, "No owner"
		switch {
		case g.Protocol == logs.Share:
			member, label = nil, "Any member"
		case wording.ClientOf(g) == wording.Assigner:
			label = "Assigned by the client"
		case !g.ShowsOwners():
			label = "Owner unknown"
		}
		i, seen := index[member]
		if !seen {
			i, index[member] = len(owners), len(owners)
			owners = append(owners, owner{Member: member, Label: label})
		}
		owners[i].partitions, owners[i].worst = append(owners[i].partitions, p), max(owners[i].worst, p.Mark)
	}
	return owners
}

// Wide says that the owner has enough squares to need the picture's whole width.
func (o owner) Wide() bool { return len(o.Squares) > 60 }
