//! Sending a job's checks as they are read. What has been sent is kept, so that it can be sent again after an outage.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::iter::Peekable;
use std::task::{Poll, ready};
use std::time::SystemTime;

use futures_util::stream;
use proofhouse_proto::{Connection, PROXIED_BYTES, v1};
use proofhouse_verifier::{Check, Claim, Refusal};
use prost::Message;
use prost::encoding::message::encoded_len;
use tempfile::SpooledTempFile;
use tokio::sync::mpsc;
use tonic::Status;

use crate::cli::deadline;

/// Beyond this, what has been sent is kept in a temporary file that has no name.
const KEPT_IN_MEMORY_BYTES: usize = 32 << 20;

pub struct Upload<'a> {
    /// The job's fields, without checks.
    request: v1::SubmitJobRequest,
    deadline: Option<SystemTime>,
    unread: Peekable<Box<dyn Iterator<Item = v1::Check> + 'a>>,
    /// The parts so far, and their lengths. If they cannot be kept, that matters only after an outage.
    sent: io::Result<(SpooledTempFile, Vec<usize>)>,
}

impl<'a> Upload<'a> {
    /// Each check's claim is added to `claims` as it is read.
    pub fn new(
        request: v1::SubmitJobRequest,
        checks: impl Iterator<Item = Check> + 'a,
        claims: &'a mut Vec<Result<Claim, Refusal>>,
        deadline: Option<SystemTime>,
    ) -> Self {
        let messages = checks.fuse().inspect(|check| claims.push(check.claim())).map(|check| v1::Check::from(&check));
        let unread = (Box::new(messages) as Box<dyn Iterator<Item = _>>).peekable();
        Self { request, deadline, unread, sent: Ok((SpooledTempFile::new(KEPT_IN_MEMORY_BYTES), Vec::new())) }
    }

    /// Sends the whole job, from its start.
    pub async fn send(&mut self, connection: Connection) -> Result<v1::Job, Status> {
        let (sender, mut receiver) = mpsc::channel(4);
        // When the stream ends, the server makes a job of what it has. So only an explicit `None` ends the stream. Dropping
        // the sender, as on an error, must not.
        let parts =
            stream::poll_fn(move |context| ready!(receiver.poll_recv(context)).map_or(Poll::Pending, Poll::Ready));
        let send = async {
            let kept =
                self.rewind().map_err(|error| Status::internal(format!("the job cannot be sent again: {error}")))?;
            for index in 0.. {
                let checks = if let Some(&length) = kept.get(index) { self.reread(length)? } else { self.read() };
                // The checks may have ended early for that reason.
                if deadline::has_passed(self.deadline) {
                    return Err(Status::deadline_exceeded(deadline::PASSED));
                }
                let is_wanted = index == 0 || !checks.is_empty();
                let part = is_wanted.then(|| v1::SubmitJobRequest { checks, ..self.request.clone() });
                // If the server has stopped reading, its answer says why.
                if sender.send(part.map(|part| v1::UploadJobRequest { part: Some(part) })).await.is_err() || !is_wanted
                {
                    break;
                }
            }
            Ok(())
        };
        let mut service = connection.prove_service();
        let (response, ()) = tokio::try_join!(service.upload_job(parts), send)?;
        Ok(response.into_inner().job.unwrap_or_default())
    }

    /// The lengths of the parts to send again.
    fn rewind(&mut self) -> Result<Vec<usize>, String> {
        let (file, lengths) = self.sent.as_mut().map_err(|error| error.to_string())?;
        file.seek(SeekFrom::Start(0)).map(|_| lengths.clone()).map_err(|error| error.to_string())
    }

    fn reread(&mut self, length: usize) -> io::Result<Vec<v1::Check>> {
        let ((file, _), mut part) = (self.sent.as_mut().expect("it has just been rewound"), vec![0; length]);
        file.read_exact(&mut part)?;
        Ok(v1::VerifyRequest::decode(&part[..])?.checks)
    }

    /// The next part, which is empty at the end.
    fn read(&mut self) -> Vec<v1::Check> {
        let (mut part, mut bytes) = (v1::VerifyRequest::default(), 0);
        while let Some(check) =
            self.unread.next_if(|check| bytes == 0 || bytes + encoded_len(1, check) <= PROXIED_BYTES)
        {
            bytes += encoded_len(1, &check);
            part.checks.push(check);
        }
        if let (Ok((file, lengths)), 1..) = (&mut self.sent, bytes) {
            lengths.push(bytes);
            if let Err(error) = file.write_all(&part.encode_to_vec()) {
                self.sent = Err(error);
            }
        }
        part.checks
    }
}
