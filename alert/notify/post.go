package notify

import "time"

// Post is a message that its service lets lagwatch edit and reply to. Its JSON is part of the state file's format.
type Post struct {
	Channel string `json:"channel"`
	ID      string `json:"id"`
	// SentTo is the channel as it was configured then, which may be a name.
	SentTo string `json:"sent_to"`
	// Echoed says that later news has shown in the channel too, where it is not edited. So the end must show there as well.
	Echoed bool `json:"echoed,omitzero"`
}

// Edit is the part of a message that concerns an earlier post.
type Edit struct {
	Post Post
	// Whole is what the post is to say: every incident that it began with, as it stands now.
	// It is nil while the service wants no edits.
	Whole *Message
	// Ends says that none of those incidents fires any more.
	Ends bool
	// Only says that there is no news, so nothing else is sent.
	Only bool
}

// EditOutcome is how an edit went.
type EditOutcome struct {
	Made bool
	// Closed says that the post is gone, or can never be edited again.
	Closed bool
	Reason string        // of a failure; it holds no secret
	Pause  time.Duration // that the service asks for before the next edit
}
