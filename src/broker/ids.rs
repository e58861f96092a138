//! Typed indices, so that one kind of thing cannot be looked up in another's table.

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident)+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(super) struct $name(pub u32);

        impl $name {
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        /// The scenario's limits keep every table far below `u32::MAX` entries.
        impl From<usize> for $name {
            #[inline]
            fn from(index: usize) -> Self {
                Self(index as u32)
            }
        }

        impl<T> std::ops::Index<$name> for Vec<T> {
            type Output = T;
            #[inline]
            fn index(&self, id: $name) -> &T {
                &self[id.index()]
            }
        }

        impl<T> std::ops::IndexMut<$name> for Vec<T> {
            #[inline]
            fn index_mut(&mut self, id: $name) -> &mut T {
                &mut self[id.index()]
            }
        }
    )+};
}

ids! {
    MessageId
    AudienceId
    DestinationId
    ProducerId
    /// One of a producer's connections.
    ConnectionId
    /// A consumer instance, or a requester that waits for replies.
    ClientId
    /// Instances of one consumer that share a selector.
    TeamId
    /// Within a destination: the seats that take from one line of messages.
    FilterId
    /// Within a destination: one client's subscription.
    SeatId
    ThreadId
}
