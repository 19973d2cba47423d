from functools import partial

import numpy as np
import pytest
import synthetic
import torch
from torch import nn

from angry.core.errors import AngryError
from angry.layers import BiLSTM, Gate, States, TransformerEncoder, WordTable, families, local_max
from angry.layers.convolution import PooledConvolutions
from angry.layers.dropout import dropout
from angry.layers.recurrent import Recurrent
from angry.layers.sentiment import SentimentTable
from angry.layers.topics import TopicTable, topic_shares
from angry.text.normalizers import Normalizer

TEXTS = [*synthetic.posts(9)["text"], "", " ".join(synthetic.FILLERS[:40])]


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta", "distilbert", "modernbert"])
def test_outputs_and_gradients_match_hugging_face(family, tmp_path):
    encoder = TransformerEncoder(synthetic.write_encoder(tmp_path, family)).eval()
    assert families.covers(encoder.model) == (family != "modernbert")
    direction = torch.randn(len(TEXTS), encoder.width)

    def with_gradients(states):
        return states, torch.autograd.grad((states * direction).sum(), list(encoder.parameters()))

    inputs = encoder.tokenizer(TEXTS, padding=True, return_tensors="pt", return_token_type_ids=False)
    theirs = with_gradients(encoder.model(**inputs).last_hidden_state[:, 0])
    torch.testing.assert_close(with_gradients(encoder(TEXTS)), theirs, atol=1e-4, rtol=1e-4)
    with torch.no_grad():
        torch.testing.assert_close(encoder(TEXTS), theirs[0], atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize(("family", "limit"), [("bert", 130), ("roberta", 128)])
def test_posts_are_cut_at_the_encoders_real_limit(family, limit, tmp_path):
    encoder = TransformerEncoder(synthetic.write_encoder(tmp_path, family), max_tokens=512)
    texts = ["ban " * (limit - 2), "ban " * (limit - 1), "ban " * 600]
    assert encoder.truncated(texts) == [False, True, True]
    states = encoder.eval()(texts)
    torch.testing.assert_close(states[1:], states[:1].expand(2, -1), atol=1e-5, rtol=0)


def test_frozen_layers_are_the_embeddings_and_the_lowest(encoder):
    trained = {
        name.split(".")[3]
        for name, p in TransformerEncoder(encoder, frozen_layers=1).named_parameters()
        if p.requires_grad
    }
    assert trained == {"1"}
    with pytest.raises(AngryError, match="between 0 and 2"):
        TransformerEncoder(encoder, frozen_layers=3)


def test_two_one_way_lstms_equal_a_packed_bidirectional_one():
    ours, theirs = BiLSTM(5, 7), nn.LSTM(5, 7, bidirectional=True, batch_first=True)
    for suffix, layer in (("", ours.ahead), ("_reverse", ours.back)):
        for name, weights in layer.cell.named_parameters():
            theirs.get_parameter(name + suffix).data = weights.data
    states = States(torch.randn(3, 6, 5), torch.tensor([6, 1, 4]))
    packed, (last, _) = theirs(nn.utils.rnn.pack_padded_sequence(*states, batch_first=True, enforce_sorted=False))
    torch.testing.assert_close(ours(states).filled(0), nn.utils.rnn.pad_packed_sequence(packed, batch_first=True)[0])
    torch.testing.assert_close(ours.final(states), torch.cat(list(last), dim=1))


@pytest.mark.parametrize("cell", [nn.LSTM, nn.GRU])
def test_short_posts_skip_the_padding_of_long_ones_with_the_same_states_and_gradients(cell):
    torch.manual_seed(0)
    layer, lengths = Recurrent(5, 7, cell), torch.cat([torch.randint(1, 9, [50]), torch.randint(20, 50, [12])])
    lengths = torch.cat([lengths, torch.tensor([120])])[torch.randperm(63)]
    states = States(torch.randn(63, 125, 5, requires_grad=True), lengths)
    plain, positions = states._replace(values=layer.cell(states.values)[0]).filled(0), []
    layer.cell.register_forward_pre_hook(lambda _, inputs: positions.append(inputs[0].shape[:2].numel()))
    ours, inputs, weights = layer(states).filled(0), [states.values, *layer.parameters()], torch.randn(63, 125, 7)
    assert sum(positions) < 2 * lengths.sum()
    torch.testing.assert_close(ours, plain)
    gradients = (torch.autograd.grad(result, inputs, weights) for result in (ours, plain))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


@pytest.mark.filterwarnings("ignore:Using padding=")
@pytest.mark.parametrize("lengths", [[1], [3, 3], [1, 90, 2, 7, 90, 1, 30]])
def test_convolutions_along_a_line_of_posts_equal_pytorchs_on_each_post(lengths):
    torch.manual_seed(0)
    pooled = PooledConvolutions(4, 6, [1, 2, 3, 6])
    widest, values = pooled.convolutions[-1], torch.randn(len(lengths), max(lengths), 4, requires_grad=True)
    states = States(values, torch.tensor(lengths))

    def alone(layer):
        filtered = partial(nn.functional.conv1d, weight=layer.filters.weight, bias=layer.filters.bias, padding="same")
        return [filtered(post[:length].T).T.relu() for post, length in zip(values, lengths, strict=True)]

    def results(maxima, positions):
        loss = maxima.sin().sum() + positions.sin().sum()
        return maxima, positions, torch.autograd.grad(loss, [values, *pooled.parameters()])

    maxima = [torch.stack([post.amax(dim=0) for post in alone(layer)]) for layer in pooled.convolutions]
    expected = results(torch.cat(maxima, dim=1), torch.cat(alone(widest)))
    found = results(pooled(states), widest(states).values[states.mask])
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
    with torch.no_grad():
        torch.testing.assert_close((pooled(states), widest(states).values[states.mask]), expected[:2])
    with torch.autocast("cpu", torch.bfloat16):
        mixed = pooled(states).float()
    torch.testing.assert_close(mixed, expected[0], atol=0.03, rtol=0)
    assert torch.autograd.grad(mixed.sum(), values)[0][states.mask].any()


def test_the_gate_mixes_feature_by_feature():
    gate, shared, private = Gate(3, 2), torch.randn(4, 3), torch.randn(4, 2)
    gate.score.weight.data.zero_()
    gate.score.bias.data = torch.tensor([30.0, -30.0])
    torch.testing.assert_close(gate(shared, private), torch.stack([gate.project(shared)[:, 0], private[:, 1]], dim=1))
    torch.testing.assert_close(gate.openness, torch.full([4], 0.5))


def test_cheap_dropout_drops_the_stated_share_and_keeps_the_mean():
    torch.manual_seed(0)
    result = dropout(torch.ones(1001, 301), 0.1)
    assert (result == 0).float().mean() == pytest.approx(0.1, abs=0.003)
    assert result.mean() == pytest.approx(1, abs=0.003)


def test_local_max_ignores_padding():
    pooled = local_max(States(torch.tensor([[1.0, 5, 2, 9, 9, 9]])[..., None], torch.tensor([3])), 2)
    assert (pooled.values.flatten().tolist(), pooled.lengths.tolist()) == ([5, 2, 0], [2])


def test_the_word_table_reports_its_coverage_and_keeps_pretrained_rows(vectors, capsys):
    table = WordTable(vectors, word_dropout=0)
    before = table(["vermin lovely"]).values
    table.adapt(["vermin vermin idiot zzz"])
    assert "cover 75.0% of the training posts' words and 66.7% of their 3" in capsys.readouterr().err
    torch.testing.assert_close(table(["vermin lovely"]).values, before)


def test_a_trainable_table_gives_repeated_new_words_their_own_rows(vectors):
    table = WordTable(vectors, train_vectors=True)
    table.adapt(["vermin zzz zzz once"])
    assert set(table.ids) == {"vermin", "zzz"}


def test_sentiment_vectors_separate_what_vader_separates():
    torch.manual_seed(0)
    table = SentimentTable(Normalizer(), 8, 20, 0.0)
    table.adapt(
        [f"{word} {filler}" for word in ("great", "wonderful", "awful", "horrible") for filler in synthetic.FILLERS]
    )
    great, wonderful, awful = table(["great wonderful awful"]).values[0]
    assert (great - wonderful).norm() < (great - awful).norm() / 2


def test_topic_shares_match_gensims_inference():
    from gensim.models import LdaModel

    torch.manual_seed(0)
    rng = np.random.RandomState(0)
    texts = [" ".join(rng.choice(synthetic.FILLERS[n % 2 * 10 :][:10], 8)) for n in range(200)]
    table = TopicTable(Normalizer(), 2, 20)
    table.adapt(texts)
    lda = LdaModel(num_topics=2, id2word=dict(enumerate(table.entries)), random_state=0)
    lda.expElogbeta = table.weight[2:].T.numpy()
    counts, _ = lda.inference([[(table.ids[word] - 2, 1) for word in text.split()] for text in texts[:6]])
    np.testing.assert_allclose(topic_shares(table(texts[:6])), counts / counts.sum(axis=1, keepdims=True), atol=0.01)


def test_a_cached_encoder_needs_no_network_and_another_is_fetched(encoder, monkeypatch):
    from transformers import AutoModel, AutoTokenizer

    fetched = []

    def from_hub(load, name, local_files_only, **options):
        if not local_files_only:
            fetched.append(name)
        elif name != "hub/cached":
            raise OSError("not in the cache")
        return load(encoder, **options)

    for cls in (AutoModel, AutoTokenizer):
        monkeypatch.setattr(cls, "from_pretrained", partial(from_hub, cls.from_pretrained))
    assert [TransformerEncoder(name).width for name in ("hub/cached", "hub/new")] == [32, 32]
    assert set(fetched) == {"hub/new"}
